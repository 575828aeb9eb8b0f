// ThreadSanitizer cannot see into the packaged Abseil, so the linker sends our calls to its mutex
// through here (see tests/CMakeLists.txt).
#include <sanitizer/tsan_interface.h>

void RealLock(void* mutex) asm("__real_" KHOP_MUTEX_LOCK);
void RealUnlock(void* mutex) asm("__real_" KHOP_MUTEX_UNLOCK);
// Visible, or the linker objects that the packaged libraries cannot reach them.
[[gnu::visibility("default")]] void Lock(void* mutex) asm("__wrap_" KHOP_MUTEX_LOCK);
[[gnu::visibility("default")]] void Unlock(void* mutex) asm("__wrap_" KHOP_MUTEX_UNLOCK);

void Lock(void* mutex) {
  RealLock(mutex);
  __tsan_acquire(mutex);
}

void Unlock(void* mutex) {
  __tsan_release(mutex);
  RealUnlock(mutex);
}
