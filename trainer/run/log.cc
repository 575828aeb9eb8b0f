#include "trainer/run/log.h"

#include "absl/crc/crc32c.h"
#include "absl/time/clock.h"
#include "proto/events.pb.h"
#include "trainer/run/json.h"

namespace khop {
namespace {

constexpr std::string_view kLogFile = "log.jsonl";
constexpr std::string_view kEventsPrefix = "events.out.tfevents.";
constexpr std::string_view kEventsSuffix = ".khop";

bool IsEventFile(std::string_view name) {
  return name.starts_with(kEventsPrefix) && name.ends_with(kEventsSuffix);
}

template <typename Integer>
std::string_view BytesOf(const Integer& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

// A TFRecord: the length and then the data, each followed by its masked CRC-32C.
void WriteRecord(const tensorboard::Event& event, std::ostream& out) {
  constexpr uint32_t kMaskDelta = 0xa282ead8;
  const std::string data = event.SerializeAsString();
  const uint64_t length = data.size();
  for (const std::string_view part : {BytesOf(length), std::string_view(data)}) {
    const uint32_t crc =
        std::rotr(static_cast<uint32_t>(absl::ComputeCrc32c(part)), 15) + kMaskDelta;
    out << part << BytesOf(crc);
  }
}

tensorboard::Event EventOf(const EpochReport& report, const Json& line) {
  tensorboard::Event event;
  event.set_wall_time(report.wall_time);
  event.set_step(report.steps);
  const auto add = [&](const std::string& tag, const Json& number) {
    tensorboard::Summary::Value& value = *event.mutable_summary()->add_value();
    value.set_tag(tag);
    value.set_simple_value(number.get<float>());
  };
  for (const char* split : {"train", "val"}) {
    for (const auto& [name, number] : line[split].items())
      add(absl::StrCat(name, "/", split), number);
  }
  for (const char* name : {"seconds", "waiting", "computing", "synchronizing"}) {
    add(absl::StrCat("time/", name), line[name]);
  }
  return event;
}

}  // namespace

absl::Status RunLog::CheckFolder(const Path& folder) {
  const std::vector<std::string> names = ListFolder(folder).value_or(std::vector<std::string>());
  if (!std::ranges::contains(names, kLogFile) || std::ranges::any_of(names, IsEventFile)) {
    return absl::OkStatus();
  }
  return Refused((folder / kLogFile).native(),
                 " exists; choose another --out, or pass --force to replace it");
}

absl::Status RunLog::Open(const Path& folder, std::span<const EpochReport> history) {
  folder_ = folder;
  KHOP_ASSIGN_OR_RETURN(const auto names, ListFolder(folder));
  for (const std::string& name : names) {
    std::error_code ignored;
    if (IsEventFile(name)) std::filesystem::remove(folder / name, ignored);
  }
  // A running TensorBoard moves on to a file with a later name, and rereads none.
  const absl::Time now = absl::Now();
  events_.open(folder / absl::StrCat(kEventsPrefix,
                                     absl::FormatTime("%s.%E6f", now, absl::UTCTimeZone()),
                                     kEventsSuffix));
  lines_.open(folder / kLogFile);
  tensorboard::Event first;
  first.set_wall_time(absl::ToDoubleSeconds(now - absl::UnixEpoch()));
  first.set_file_version("brain.Event:2");
  WriteRecord(first, events_);
  for (const EpochReport& report : history) KHOP_RETURN_IF_ERROR(Append(report));
  return absl::OkStatus();
}

absl::Status RunLog::Append(const EpochReport& report) {
  const StepTimes& times = report.times;
  const Json line = {{"epoch", report.epoch},
                     {"steps", report.steps},
                     {"train", ToJson(report.train)},
                     {"val", ToJson(report.validation)},
                     {"seconds", report.seconds},
                     {"train_seconds", times.total()},
                     {"waiting", times.waiting / times.total()},
                     {"computing", times.computing / times.total()},
                     {"synchronizing", times.synchronizing / times.total()}};
  lines_ << line << '\n';
  WriteRecord(EventOf(report, line), events_);
  if (lines_.flush() && events_.flush()) return absl::OkStatus();
  return SystemError(LastError(), "cannot write the logs in ", folder_.native());
}

}  // namespace khop
