/* Runs a program's cases, which print lines of the form "subject | case | outcome".
   They run in a child. If one kills it or its context, that is its outcome, and a new child goes on from the next. */
#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void cases(void);

static FILE *report;
static const char *subject;
static char **chosen; /* From the command line: each a "subject", or a "subject | case". By default, all. */
static int passed;
static struct { int started, finished; char label[256]; } *progress;

static void label(const char *text) { snprintf(progress->label, sizeof progress->label, "%s | %s", subject, text); }

static int is_chosen(void) {
    for (char **name = chosen; *name; name++)
        if (!strcmp(*name, subject) || !strcmp(*name, progress->label)) return 1;
    return !*chosen;
}

/* Whether the next case is to run, and no earlier child has started it. */
static int is_due(const char *text) {
    label(text);
    if (!is_chosen() || ++passed <= progress->started) return 0;
    progress->started = passed;
    return 1;
}

static void outcome(const char *text) {
    fprintf(report, "%s | %s\n", progress->label, text);
    fflush(report);
}

/* Prints a value. */
#define SHOW(...) (label(#__VA_ARGS__), show((long long)(__VA_ARGS__)))
static inline void show(long long value) {
    char text[32];
    snprintf(text, sizeof text, "%lld", value);
    outcome(text);
}

/* A block of calls that depend on each other. */
#define CASE(name) if (subject = name, is_due(""))

int main(int count, char **words) {
    (void)count;
    chosen = words + 1;
    report = fdopen(dup(STDOUT_FILENO), "w");
    dup2(STDERR_FILENO, STDOUT_FILENO); /* NVIDIA's libraries complain on standard output. */
    progress = mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    while (!progress->finished) {
        int before = progress->started, status;
        if (!fork()) {
            cases();
            progress->finished = 1;
            exit(0);
        }
        wait(&status);
        if (progress->finished) return status != 0;
        if (progress->started == before) return 1;
        outcome(WIFSIGNALED(status) ? "crash" : "device fault");
    }
}
