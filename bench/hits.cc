// What suites/trace.bash traces.
// usage: hits                  calls pushes() once
//        hits NAME SECONDS     calls that function for so long, and prints "CALLS NANOSECONDS_PER_CALL"
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>

#define PROBED __attribute__((noipa))

static volatile long sink;

PROBED static void keep(long number)
{
    sink = number;
}

// Both need a register that a call keeps, so their first instruction is a push, unless it is endbr64.
extern "C" PROBED __attribute__((nocf_check)) void pushes(long number)
{
    keep(number);
    sink = number;
}

extern "C" PROBED void guarded(long number)
{
    keep(number);
    sink = number;
}

#define ONE(name) extern "C" PROBED void name(long number) { keep(number); sink = number; }
#define TEN(make, name) make(name##0) make(name##1) make(name##2) make(name##3) make(name##4) \
    make(name##5) make(name##6) make(name##7) make(name##8) make(name##9)
#define TENS(name) ONE(name##0) ONE(name##1) ONE(name##2) ONE(name##3) ONE(name##4) \
    ONE(name##5) ONE(name##6) ONE(name##7) ONE(name##8) ONE(name##9)
#define HUNDRED(name) TEN(TENS, name)
HUNDRED(many_0) HUNDRED(many_1) HUNDRED(many_2) HUNDRED(many_3) HUNDRED(many_4)
HUNDRED(many_5) HUNDRED(many_6) HUNDRED(many_7) HUNDRED(many_8) HUNDRED(many_9)

int main(int argc, char **argv)
{
    if (argc < 3) {
        pushes(42);
        many_000(42);
        return 0;
    }
    bool is_guarded = argv[1] == std::string("guarded");
    auto start = std::chrono::steady_clock::now();
    std::chrono::duration<double> spent{};
    long calls = 0;
    for (; spent.count() < std::atof(argv[2]); spent = std::chrono::steady_clock::now() - start)
        for (int i = 0; i < 1000; i++)
            is_guarded ? guarded(calls++) : pushes(calls++);
    std::printf("%ld %.0f\n", calls, 1e9 * spent.count() / calls);
}
