#include "base/credentials_folder.h"
#include "cli/flags.h"

namespace khop {
namespace {

struct CredentialsFlags {
  Path folder;
  int days = 3650;
};

absl::Status MakeCredentials(const CredentialsFlags& flags) {
  KHOP_ASSIGN_OR_RETURN(const Credentials credentials,
                        IssueCredentials(std::chrono::days(flags.days)));
  KHOP_RETURN_IF_ERROR(WriteCredentialsFolder(flags.folder, credentials));
  Print(absl::StrCat("Wrote credentials for ", flags.days, " day(s) to ", flags.folder.native(),
                     ". Copy the folder to every host, and set ", kCredentialsVariable,
                     " to it or pass --credentials.\n"));
  return absl::OkStatus();
}

}  // namespace

Action DefineCredentials(CLI::App& command) {
  const auto flags = std::make_shared<CredentialsFlags>();
  command.add_option("DIR", flags->folder, "A new or empty folder")->required();
  command.add_option("--days", flags->days, "How long the certificates are valid")
      ->transform(Between(1, 36500));
  return [flags] { return MakeCredentials(*flags); };
}

}  // namespace khop
