#include "tracker/file_tracker.h"

#include <google/protobuf/json/json.h>

#include "absl/strings/str_format.h"
#include "tracker/lease_book.h"

namespace khop {
namespace {

namespace json = google::protobuf::json;

class FileTracker final : public Tracker {
 public:
  explicit FileTracker(Path folder) : folder_(std::move(folder)) {}

  absl::Status Publish(const rpc::ServerEntry& entry) override {
    std::string text;
    KHOP_RETURN_IF_ERROR(json::MessageToJsonString(entry, &text, {.add_whitespace = true}));
    KHOP_RETURN_IF_ERROR(MakeFolders(folder_));
    return PublishFile(PathOf(entry.incarnation()), text);
  }

  absl::Status Withdraw(uint64_t incarnation) override {
    std::error_code error;
    std::filesystem::remove(PathOf(incarnation), error);
    return error ? SystemError(error, "cannot remove an entry from ", folder_.native())
                 : absl::OkStatus();
  }

  absl::StatusOr<std::vector<rpc::ServerEntry>> List() override {
    std::vector<rpc::ServerEntry> entries;
    std::error_code error;
    for (std::filesystem::directory_iterator file(folder_, error), end; !error && file != end;
         file.increment(error)) {
      rpc::ServerEntry entry;
      if (!Read(file->path(), entry)) continue;
      if (leases_.Observe(entry)) {
        entries.push_back(std::move(entry));
      } else if (leases_.IsLongDead(entry.incarnation()) && Withdraw(entry.incarnation()).ok()) {
        leases_.Forget(entry.incarnation());
      }
    }
    if (!error) return entries;
    // The first server creates the folder, and NFS can go stale while it does.
    const bool passing = error == std::errc::no_such_file_or_directory || error.value() == ESTALE;
    const absl::Status failure =
        SystemError(error, "cannot list the tracker folder ", folder_.native());
    return passing ? absl::UnavailableError(failure.message()) : failure;
  }

 private:
  Path PathOf(uint64_t incarnation) const {
    return folder_ / absl::StrFormat("server-%016x.json", incarnation);
  }

  // False for a foreign, half-written or vanished file, which the next listing tries again.
  bool Read(const Path& path, rpc::ServerEntry& entry) const {
    constexpr size_t kMaxEntryBytes = 16 << 10;
    if (!path.filename().native().starts_with("server-")) return false;
    const absl::StatusOr<std::string> text = ReadFile(path, kMaxEntryBytes);
    return text.ok() &&
           json::JsonStringToMessage(*text, &entry, {.ignore_unknown_fields = true}).ok() &&
           path == PathOf(entry.incarnation());
  }

  Path folder_;
  LeaseBook leases_;
};

}  // namespace

std::unique_ptr<Tracker> OpenFileTracker(Path folder) {
  return std::make_unique<FileTracker>(std::move(folder));
}

}  // namespace khop
