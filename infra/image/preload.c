/*
 * Loaded into every dynamically linked program of the image, through /etc/ld.so.preload.
 *
 * Under `folders` isolation, /tmp, /var/tmp and /opt are links through descriptor 900. A run holds its own folders
 * there, and a seccomp filter keeps it open, so no run's privacy depends on this library. It serves the processes
 * outside any run, such as Soloist itself and `kubectl exec`, which would otherwise have no /tmp.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <sys/syscall.h>
#include <unistd.h>

#define VIEW 900
#define SHARED "/var/lib/soloist/shared"
#define ACCOUNT "ansible"

__attribute__((constructor)) static void open_shared_view(void) {
  int saved = errno;
  if (fcntl(VIEW, F_GETFD) < 0) {
    int shared = open(SHARED, O_PATH | O_DIRECTORY);
    if (shared >= 0 && shared != VIEW) {
      dup2(shared, VIEW);
      close(shared);
    }
  }
  errno = saved;
}

/* A run's filter ignores a range that holds the view, so the parts on either side are closed separately. */
int close_range(unsigned int first, unsigned int last, int flags) {
  if (first > VIEW || last < VIEW) return syscall(SYS_close_range, first, last, flags);
  if (first < VIEW && syscall(SYS_close_range, first, VIEW - 1, flags) < 0) return -1;
  return last > VIEW ? syscall(SYS_close_range, VIEW + 1, last, flags) : 0;
}

void closefrom(int first) {
  if (close_range(first < 0 ? 0 : first, ~0U, 0) == 0) return;
  void (*next)(int) = dlsym(RTLD_NEXT, "closefrom");
  next(first);
}

/* A cluster may pick any uid, and ssh refuses to start for one with no account. It gets the image's account. */
int getpwuid_r(uid_t uid, struct passwd *entry, char *buffer, size_t size, struct passwd **found) {
  __typeof__(getpwuid_r) *next = dlsym(RTLD_NEXT, "getpwuid_r");
  int error = next(uid, entry, buffer, size, found);
  if (*found || error == ERANGE || uid != getuid()) return error;
  error = getpwnam_r(ACCOUNT, entry, buffer, size, found);
  if (*found) entry->pw_uid = uid;
  return error;
}

struct passwd *getpwuid(uid_t uid) {
  __typeof__(getpwuid) *next = dlsym(RTLD_NEXT, "getpwuid");
  struct passwd *entry = next(uid);
  if (!entry && uid == getuid() && (entry = getpwnam(ACCOUNT))) entry->pw_uid = uid;
  return entry;
}
