/* SWEEP calls a routine once for each of the program's variations that names only arguments of that call.
   A variation is settings such as "n=0 lda=0". An array or scalar can be null, filled with a number, or another's alias.
   A colon and names may follow, and keep it to the routines that have one of those in their own.
   The outcome is the status, and a weighted sum of each operand that changed, with its count of NaNs. */
#include <cublas_v2.h>
#include <math.h>
#include <stddef.h>

#include "cases.h"

enum { LEADING = 6, STRIDE = 40, MEMBERS = 2, MARGIN = 64, LENGTH = 2 * MARGIN + 2 * MEMBERS * STRIDE, UNSET = -7 };

#define NUMBERS(X) \
    X(m, 4) X(n, 3) X(k, 2) X(kl, 1) X(ku, 1) X(nrhs, 2) X(lda, LEADING) X(ldb, LEADING) X(ldc, LEADING) X(incx, 1) \
    X(incy, 1) X(trans, CUBLAS_OP_N) X(transb, CUBLAS_OP_N) X(uplo, CUBLAS_FILL_MODE_LOWER) X(side, CUBLAS_SIDE_LEFT) \
    X(diag, CUBLAS_DIAG_NON_UNIT) X(batch, MEMBERS) X(stridea, STRIDE) X(strideb, STRIDE) X(stridec, STRIDE) \
    X(stridex, STRIDE) X(stridey, STRIDE) X(type, CUDA_R_64F) X(typec, CUDA_R_64F) X(compute, CUBLAS_COMPUTE_64F) \
    X(algo, CUBLAS_GEMM_DEFAULT) X(lwork, WORK_LENGTH) X(mode, CUBLAS_POINTER_MODE_HOST)
/* Where each lives: on the device, on the host, or as the pointer mode says. */
#define OPERANDS(X) \
    X(a, DEVICE, REALS) X(b, DEVICE, REALS) X(c, DEVICE, REALS) X(x, DEVICE, REALS) X(y, DEVICE, REALS) \
    X(tau, DEVICE, REALS) X(alpha, MODE, REALS) X(beta, MODE, REALS) X(cosine, MODE, REALS) X(sine, MODE, REALS) \
    X(param, MODE, REALS) X(result, MODE, REALS) X(place, MODE, INTEGERS) X(pivots, DEVICE, INTEGERS) \
    X(info, DEVICE, INTEGERS) X(hostinfo, HOST, INTEGERS) X(as, DEVICE, LIST) X(bs, DEVICE, LIST) X(cs, DEVICE, LIST) \
    X(xs, DEVICE, LIST) X(ys, DEVICE, LIST)
enum { DEVICE, HOST, MODE };
enum { REALS, INTEGERS, LIST };
enum { WORK_LENGTH = 1 << 20 };

#define X(name, usual) static int name;
NUMBERS(X)
#undef X
#define X(name, home, kind) static void *name;
OPERANDS(X)
#undef X
#define X(name, usual) {#name, &name, usual},
static const struct { const char *name; int *value, usual; } numbers[] = {NUMBERS(X)};
#undef X
#define X(name, home, kind) {#name, &name, home, kind},
static const struct { const char *name; void **pointer; int home, kind; } operands[] = {OPERANDS(X)};
#undef X
#define X(name, home, kind) AT_##name,
enum { OPERANDS(X) OPERAND_COUNT };
#undef X

typedef struct {
    double below[MARGIN];
    union { double reals[LENGTH]; int integers[2 * LENGTH]; void *list[MEMBERS]; };
} Operand;
static Operand before[OPERAND_COUNT], on_host[OPERAND_COUNT], fetched[OPERAND_COUNT], *on_device;
static cublasHandle_t blas, handle;
static void *work;
static const char *const *variation;
static const char *const variations[];

static int has_word(const char *text, const char *word) {
    size_t length = strlen(word);
    for (const char *at = text; (at = strstr(at, word)); at++)
        if ((at == text || strchr(" (", at[-1])) && strchr(",)", at[length])) return 1;
    return 0;
}

static int operand_named(const char *name) {
    for (int i = 0; i < OPERAND_COUNT; i++)
        if (!strcmp(operands[i].name, name)) return i;
    return -1;
}

/* Reads the next "name=value", and moves past it. */
static int next_setting(const char **text, char *name, char *value) {
    int length = 0;
    if (sscanf(*text, " %15[a-z]=%15[^ :]%n", name, value, &length) < 2) return 0;
    *text += length;
    return 1;
}

static int applies(const char *settings, const char *arguments) {
    char name[16], value[16], list[18];
    while (next_setting(&settings, name, value)) {
        snprintf(list, sizeof list, "%ss", name);
        if (!has_word(arguments, name) && !has_word(arguments, list) && strcmp(name, "mode")) return 0;
        if (!strcmp(value, "null") && !has_word(arguments, name)) return 0;
        if (operand_named(value) >= 0 && !has_word(arguments, value)) return 0;
    }
    if (*settings != ':') return 1;
    for (int length; sscanf(settings + 1, "%15s%n", name, &length) == 1; settings += length)
        if (strstr(subject, name)) return 1;
    return 0;
}

/* Powers of two, so that most results are exact; `a` is definite. */
static void fill(int width) {
    static const double values[] = {1, -2, 0.5, 2, -1, 4, -0.5};
    memset(before, 0, sizeof before);
    for (int i = 0; i < OPERAND_COUNT; i++)
        for (int j = 0; j < LENGTH; j++)
            if (operands[i].kind == REALS) before[i].reals[j] = values[(j * (i % 5 + 1) + j / 7 + i) % 7];
            else before[i].integers[j] = i == AT_pivots ? 3 : UNSET;
    for (int member = 0; member < MEMBERS; member++) {
        for (int j = 0; j < 4; j++) {
            double *diagonal = before[AT_a].reals + width * (member * STRIDE + j * (LEADING + 1));
            diagonal[width - 1] = 0, diagonal[0] = 16;
        }
        for (int i = AT_a; i <= AT_y; i++) before[AT_as + i].list[member] = on_device[i].reals + width * member * STRIDE;
    }
    before[AT_param].reals[0] = -1;
    before[AT_result].reals[0] = before[AT_result].reals[1] = UNSET;
}

static void set_numbers(const char *settings) {
    char name[16], value[16];
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        *numbers[i].value = numbers[i].usual;
        for (const char *rest = settings; next_setting(&rest, name, value);)
            if (!strcmp(name, numbers[i].name)) *numbers[i].value = atoi(value);
    }
}

static int is_on_device(int i) { return operands[i].home == DEVICE || (operands[i].home == MODE && mode); }

static void set_operands(const char *settings, int width) {
    char name[16], value[16];
    fill(width);
    handle = blas;
    for (int i = 0; i < OPERAND_COUNT; i++) *operands[i].pointer = (is_on_device(i) ? on_device : on_host)[i].reals;
    while (next_setting(&settings, name, value)) {
        int i = operand_named(name), other = operand_named(value);
        if (!strcmp(name, "handle")) handle = NULL;
        if (i < 0) continue;
        if (!strcmp(value, "null")) *operands[i].pointer = NULL;
        else if (other >= 0) *operands[i].pointer = *operands[other].pointer;
        else
            for (int j = 0; j < LENGTH; j++) before[i].reals[j] = j % width ? 0 : atof(value);
    }
    memcpy(on_host, before, sizeof before);
    cudaMemcpy(on_device, before, sizeof before, cudaMemcpyHostToDevice);
}

static const char *title(const char *settings) {
    static char text[64];
    snprintf(text, sizeof text, "%.*s", (int)strcspn(settings, ":"), settings);
    return *text ? text : "usual";
}

/* Moves to the next variation that is due, and sets the arguments. */
static int prepare(const char *arguments) {
    while (*variation && !(applies(*variation, arguments) && is_due(title(*variation)))) variation++;
    if (!*variation) return 0;
    if (!blas && (cublasCreate(&blas) || cudaMalloc((void **)&on_device, sizeof before) ||
                  cudaMalloc(&work, WORK_LENGTH * sizeof(cuDoubleComplex))))
        exit(1);
    set_numbers(*variation);
    set_operands(*variation, strchr(subject, 'Z') || strstr(subject, "Dz") || strstr(subject, "Iz") ? 2 : 1);
    cublasSetPointerMode(blas, mode);
    return 1;
}

static void describe_integers(FILE *text, const char *name, const int *now, const int *old) {
    int count = LENGTH;
    while (count && now[count - 1] == old[count - 1]) count--;
    if (count) fprintf(text, " %s=", name);
    for (int j = 0; j < count; j++) fprintf(text, j ? ",%d" : "%d", now[j]);
}

static void describe_reals(FILE *text, const char *name, const double *now, const double *old) {
    double sum = 0;
    int changed = 0, nans = 0;
    for (int j = 0; j < LENGTH; j++) {
        if (now[j] == old[j] || (isnan(now[j]) && isnan(old[j]))) continue;
        changed++;
        if (isfinite(now[j])) sum += (1 + j / 16.0) * now[j];
        else nans++;
    }
    if (changed) fprintf(text, nans ? " %s=%.7g,%dnan" : " %s=%.7g", name, sum, nans);
}

static void describe(FILE *text, int i, const Operand *now) {
    if (memcmp(now->below, before[i].below, sizeof now->below)) fprintf(text, " %s overrun", operands[i].name);
    if (operands[i].kind == REALS) describe_reals(text, operands[i].name, now->reals, before[i].reals);
    else describe_integers(text, operands[i].name, now->integers, before[i].integers);
}

static void observe(int status) {
    char line[1024] = "";
    if (cudaMemcpy(fetched, on_device, sizeof fetched, cudaMemcpyDeviceToHost)) _exit(1);
    FILE *text = fmemopen(line, sizeof line, "w");
    fprintf(text, "%d", status);
    for (int i = 0; i < OPERAND_COUNT; i++) describe(text, i, (is_on_device(i) ? fetched : on_host) + i);
    fclose(text);
    outcome(line);
}

#define SWEEP(routine, ...) \
    for (subject = #routine, variation = variations; prepare(#__VA_ARGS__); variation++) observe(routine(__VA_ARGS__))
