#include "lib/symbols/values/prototypes.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "lib/base/text.h"

namespace tracerd::symbols::values {
namespace {

struct Row {
  std::string_view names;
  std::string_view parameters;  // NAME:LETTER, of those that are passed in general registers
  char result;
};

// i int, l long, u unsigned, z size_t, x flags, p pointer, s string, c character, - nothing.
constexpr Row kRows[] = {
    {"abort __stack_chk_fail __cxa_end_catch __cxa_rethrow tzset", "", '-'},
    {"acos asin atan atan2 cbrt ceil cos exp exp2 floor fmod hypot log log10 log2 pow round sin "
     "sqrt tan trunc",
     "", '-'},
    {"fork vfork getchar getpid getppid gettid rand sched_yield getpagesize pause", "", 'i'},
    {"getuid geteuid getgid getegid", "", 'u'},
    {"random clock", "", 'l'},
    {"__errno_location __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc pthread_self dlerror",
     "", 'p'},
    {"exit _exit", "status:i", '-'},
    {"abs", "n:i", 'i'},
    {"srand srandom", "seed:u", '-'},
    {"malloc _Znwm _Znam __cxa_allocate_exception", "size:z", 'p'},
    {"calloc", "count:z size:z", 'p'},
    {"realloc", "ptr:p size:z", 'p'},
    {"reallocarray", "ptr:p count:z size:z", 'p'},
    {"aligned_alloc memalign", "alignment:z size:z", 'p'},
    {"posix_memalign", "ptr:p alignment:z size:z", 'i'},
    {"free _ZdlPv _ZdaPv freeaddrinfo", "ptr:p", '-'},
    {"_ZdlPvm _ZdaPvm", "ptr:p size:z", '-'},
    {"memcpy memmove mempcpy __memcpy_chk __memmove_chk", "dest:p src:p n:z", 'p'},
    {"memset __memset_chk", "dest:p c:i n:z", 'p'},
    {"memcmp bcmp", "a:p b:p n:z", 'i'},
    {"memchr memrchr", "s:p c:c n:z", 'p'},
    {"strlen", "s:s", 'z'},
    {"strnlen", "s:s n:z", 'z'},
    {"strcmp strcasecmp strcoll", "a:s b:s", 'i'},
    {"strncmp strncasecmp", "a:s b:s n:z", 'i'},
    {"strcpy strcat __strcpy_chk __strcat_chk", "dest:p src:s", 's'},
    {"stpcpy", "dest:p src:s", 'p'},
    {"strncpy strncat", "dest:p src:s n:z", 'p'},
    {"strchr strrchr strchrnul", "s:s c:c", 'p'},
    {"strstr strcasestr strpbrk", "s:s sought:s", 'p'},
    {"strspn strcspn", "s:s set:s", 'z'},
    {"strdup gettext textdomain", "s:s", 's'},
    {"strndup", "s:s n:z", 's'},
    {"strerror", "number:i", 's'},
    {"tolower toupper putchar", "c:c", 'i'},
    {"atoi puts system", "s:s", 'i'},
    {"atol atoll", "s:s", 'l'},
    {"atof strtod strtof perror", "s:s", '-'},
    {"strtol strtoll __isoc23_strtol __isoc23_strtoll", "s:s end:p base:i", 'l'},
    {"strtoul strtoull __isoc23_strtoul __isoc23_strtoull", "s:s end:p base:i", 'z'},
    {"getenv secure_getenv", "name:s", 'p'},
    {"setenv", "name:s value:s overwrite:i", 'i'},
    {"unsetenv", "name:s", 'i'},
    {"setlocale", "category:i locale:s", 's'},
    {"bindtextdomain", "domain:s folder:s", 's'},
    {"dcgettext", "domain:p text:s category:i", 's'},
    {"printf vprintf scanf __isoc99_scanf", "format:s", 'i'},
    {"__printf_chk", "flag:i format:s", 'i'},
    {"fprintf vfprintf fscanf __isoc99_fscanf", "stream:p format:s", 'i'},
    {"__fprintf_chk __vfprintf_chk", "stream:p flag:i format:s", 'i'},
    {"sprintf vsprintf asprintf vasprintf", "dest:p format:s", 'i'},
    {"snprintf vsnprintf", "dest:p size:z format:s", 'i'},
    {"__sprintf_chk", "dest:p flag:i room:z format:s", 'i'},
    {"__snprintf_chk __vsnprintf_chk", "dest:p size:z flag:i room:z format:s", 'i'},
    {"sscanf __isoc99_sscanf", "s:s format:s", 'i'},
    {"fopen fopen64 popen", "path:s mode:s", 'p'},
    {"fdopen", "fd:i mode:s", 'p'},
    {"fclose pclose fflush fflush_unlocked fileno feof ferror fgetc getc", "stream:p", 'i'},
    {"fputc putc fputc_unlocked", "c:c stream:p", 'i'},
    {"fputs fputs_unlocked", "s:s stream:p", 'i'},
    {"fgets", "dest:p size:i stream:p", 'p'},
    {"getline", "line:p size:p stream:p", 'l'},
    {"fread fwrite fread_unlocked fwrite_unlocked", "ptr:p size:z count:z stream:p", 'z'},
    {"fseek fseeko", "stream:p offset:l whence:i", 'i'},
    {"ftell ftello", "stream:p", 'l'},
    {"open open64", "path:s flags:x", 'i'},
    {"openat openat64", "dirfd:i path:s flags:x", 'i'},
    {"close dup fsync fdatasync isatty fchdir", "fd:i", 'i'},
    {"dup2", "fd:i new_fd:i", 'i'},
    {"read write", "fd:i buf:p count:z", 'l'},
    {"pread pwrite pread64 pwrite64", "fd:i buf:p count:z offset:l", 'l'},
    {"readv writev", "fd:i iov:p count:i", 'l'},
    {"lseek lseek64", "fd:i offset:l whence:i", 'l'},
    {"fcntl fcntl64 ioctl", "fd:i command:x", 'i'},
    {"stat lstat stat64 lstat64", "path:s buf:p", 'i'},
    {"fstat fstat64", "fd:i buf:p", 'i'},
    {"fstatat fstatat64", "dirfd:i path:s buf:p flags:x", 'i'},
    {"access mkdir chmod", "path:s mode:x", 'i'},
    {"unlink rmdir chdir remove", "path:s", 'i'},
    {"rename link symlink", "from:s to:s", 'i'},
    {"readlink", "path:s buf:p size:z", 'l'},
    {"opendir", "path:s", 'p'},
    {"readdir readdir64", "dir:p", 'p'},
    {"closedir", "dir:p", 'i'},
    {"mmap mmap64", "address:p length:z prot:x flags:x fd:i offset:l", 'p'},
    {"munmap", "address:p length:z", 'i'},
    {"execv execve execvp", "path:s argv:p", 'i'},
    {"waitpid", "pid:i status:p options:x", 'i'},
    {"kill", "pid:i signal:i", 'i'},
    {"raise", "signal:i", 'i'},
    {"signal", "signal:i handler:p", 'p'},
    {"sigaction", "signal:i action:p old:p", 'i'},
    {"sleep alarm", "seconds:u", 'u'},
    {"usleep", "microseconds:u", 'i'},
    {"nanosleep", "time:p left:p", 'i'},
    {"time", "dest:p", 'l'},
    {"clock_gettime", "clock:i dest:p", 'i'},
    {"gettimeofday", "dest:p zone:p", 'i'},
    {"qsort", "base:p count:z size:z compare:p", '-'},
    {"getopt getopt_long", "argc:i argv:p options:s", 'i'},
    {"socket", "domain:i type:i protocol:i", 'i'},
    {"bind connect", "fd:i address:p length:u", 'i'},
    {"listen", "fd:i backlog:i", 'i'},
    {"accept accept4", "fd:i address:p length:p", 'i'},
    {"send recv sendto recvfrom", "fd:i buf:p count:z flags:x", 'l'},
    {"getaddrinfo", "node:s service:s hints:p result:p", 'i'},
    {"poll", "fds:p count:z timeout:i", 'i'},
    {"epoll_wait", "fd:i events:p count:i timeout:i", 'i'},
    {"dlopen", "path:s flags:x", 'p'},
    {"dlsym", "handle:p name:s", 'p'},
    {"pthread_create", "thread:p attributes:p start:p argument:p", 'i'},
    {"pthread_join", "thread:p result:p", 'i'},
    {"pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock", "mutex:p", 'i'},
    {"pthread_cond_wait", "condition:p mutex:p", 'i'},
    {"pthread_cond_signal pthread_cond_broadcast", "condition:p", 'i'},
};

constexpr Row kUnknown = {"", "arg1:p arg2:p arg3:p arg4:p", 'p'};
constexpr std::string_view kRegisters[] = {"di", "si", "dx", "cx", "r8", "r9"};

std::string_view TypeOf(char letter) {
  constexpr std::string_view kLetters = "iluzxpsc";
  constexpr std::string_view kTypes[] = {"s32", "s64", "u32",    "u64",
                                         "x32", "x64", "string", "char"};
  return kTypes[kLetters.find(letter)];
}

}  // namespace

LibraryPrototype PrototypeOf(std::string_view symbol) {
  const Row* row = std::ranges::find_if(
      kRows, [&](const Row& each) { return std::ranges::count(Split(each.names, ' '), symbol); });
  if (row == std::end(kRows)) row = &kUnknown;
  LibraryPrototype prototype;
  const std::vector<std::string_view> parameters = Split(row->parameters, ' ');
  for (size_t i = 0; i < parameters.size(); ++i) {
    prototype.parameters += fmt::format(" {}=%{}:{}", Split(parameters[i], ':')[0], kRegisters[i],
                                        TypeOf(parameters[i].back()));
  }
  if (row->result != '-') prototype.result = fmt::format("retval=%ax:{}", TypeOf(row->result));
  return prototype;
}

}  // namespace tracerd::symbols::values
