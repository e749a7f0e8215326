// One call of a coroutine, which is then resumed.

#include <coroutine>

volatile int sink = 4;

struct Task {
  struct promise_type {
    Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<> handle;
};

__attribute__((noinline)) Task waiting(int n) {
  co_await std::suspend_always{};
  sink = n;  // resumed
}

int main() { waiting(sink).handle.resume(); }
