import pytest

pytest.register_assert_rewrite("containers", "test_hosts")

from test_hosts import hosts  # noqa: E402, F401
