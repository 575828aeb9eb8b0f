"""Users' times as the stored nanoseconds."""

import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from khop import _core
from khop._arrays import Array, is_tensor

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_OUT_OF_RANGE = "a time lies outside the years 1678 to 2261"
_MISSING = "a time is missing; give every seed one"


def as_times(core: _core.Graph, times: object, count: int) -> NDArray[np.int64]:
    """One for each of `count` seeds, from one for each or one for all.

    Numbers count the graph's unit, and dates without a zone are UTC.
    """
    # As objects, pandas' times with a zone would be slow.
    if getattr(getattr(times, "dtype", None), "tz", None) is not None:
        times = np.asarray(times, f"datetime64[{times.dtype.unit}]")  # type: ignore[attr-defined]
    given = times.numpy(force=True) if is_tensor(times) else np.asarray(times)
    if given.shape not in ((), (count,)):
        raise ValueError(
            f"the times have the shape {given.shape}; give one for each of {count}, or one for all"
        )
    converted = _nanoseconds(core, given.reshape(-1))
    return converted if given.ndim else converted.repeat(count)


def _nanoseconds(core: _core.Graph, times: Array) -> NDArray[np.int64]:
    kind = times.dtype.kind
    if not times.size:
        return np.empty(0, np.int64)
    if kind == "f":
        return np.asarray(core.from_real_times(np.ascontiguousarray(times, np.float64)))
    if kind == "u" and times.max() >= 2**63:
        raise ValueError(_OUT_OF_RANGE)
    if kind in "iu":
        return np.asarray(core.from_whole_times(np.ascontiguousarray(times, np.int64)))
    if kind in "SU":
        raise TypeError(f"times are all numbers or all dates, not text such as {times[0].item()!r}")
    # Whole numbers are stored as they are, so a date could show a seed all of its future.
    if core.time_unit() == 1:
        raise ValueError(
            "the graph's times are plain numbers, which may count anything; give numbers"
        )
    if kind == "M":
        return _of_datetime64(times)
    counts = [_of_date(each) for each in times.tolist()]
    if not -(2**63) < min(counts) <= max(counts) < 2**63:
        raise ValueError(_OUT_OF_RANGE)
    return np.array(counts, np.int64)


def _of_datetime64(times: Array) -> NDArray[np.int64]:
    if np.isnat(times).any():
        raise ValueError(_MISSING)
    # NumPy may wrap round without a word.
    years = times.astype("datetime64[Y]").view(np.int64) + 1970
    if years.min() < 1678 or years.max() > 2261:
        raise ValueError(_OUT_OF_RANGE)
    return times.astype("datetime64[ns]").view(np.int64)


def _of_date(date: Any) -> int:
    if isinstance(date, int) and not -(2**63) <= date < 2**63:
        raise ValueError(_OUT_OF_RANGE)
    if not isinstance(date, datetime.date):
        raise TypeError(f"times are all numbers or all dates, not {date!r}")
    if date != date:  # pandas' NaT
        raise ValueError(_MISSING)
    if not isinstance(date, datetime.datetime):
        date = datetime.datetime.combine(date, datetime.time())
    since = (date if date.tzinfo else date.replace(tzinfo=datetime.UTC)) - _EPOCH
    microseconds = since // datetime.timedelta(microseconds=1)
    return int(microseconds * 1000 + getattr(date, "nanosecond", 0))
