#pragma once

namespace khop {

// From now on, reading a mapped file that was truncated or whose disk fails ends the process with
// status 1 and a line that names the file, in place of a bare SIGBUS. It is for khop's own
// commands: a library must leave its host's signals alone.
void ReportMappingFaults();

}  // namespace khop
