#pragma once

#include <chrono>
#include <string>
#include <vector>

// LibTorch exports ProcessGroupGloo but ships none of the Gloo headers that its header includes.
// The build makes each of them an alias of this file, for rendezvous.cc alone. khop creates and
// calls no Gloo object, so these declarations only have to let that header compile.
// NOLINTBEGIN(readability-identifier-naming, cppcoreguidelines-virtual-class-destructor)
namespace gloo {

class Context {
 public:
  void setTimeout(std::chrono::milliseconds timeout);
};

namespace transport {
class Device;
class UnboundBuffer {};
}  // namespace transport

namespace rendezvous {
class Store {
 public:
  virtual ~Store();
  virtual void set(const std::string& key, const std::vector<char>& value) = 0;
  virtual std::vector<char> get(const std::string& key) = 0;
  virtual void wait(const std::vector<std::string>& keys) = 0;
  virtual void wait(const std::vector<std::string>& keys,
                    const std::chrono::milliseconds& timeout) = 0;
};
}  // namespace rendezvous

}  // namespace gloo
// NOLINTEND(readability-identifier-naming, cppcoreguidelines-virtual-class-destructor)
