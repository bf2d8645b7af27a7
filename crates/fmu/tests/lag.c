/* A first-order lag, dx/dt = gain u - x, solved exactly, as an FMU of both FMI 2.0 and FMI 3.0.
   From time 2, the parameter `fault` selects a failure. */
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { U, X, GAIN, FAULT, IS_POSITIVE, RESOURCE, VECTOR, VALUE_COUNT = VECTOR + 4 };
enum { NO_FAULT, STEP_ERROR, NOT_FINITE, END_OF_RUN, STEP_FATAL };
typedef void (*Logger2)(void *, const char *, int, const char *, const char *, ...);
typedef void (*Logger3)(void *, int, const char *, const char *);
typedef struct { Logger2 logger; void *allocate, *release, *step_finished, *environment; } Callbacks;
typedef struct { double values[VALUE_COUNT], resource; Logger2 logger2; Logger3 logger3; void *environment; } Model;

/* One instance for each copy of the library, as `canBeInstantiatedOnlyOncePerProcess` allows. */
static Model model;
static bool is_instantiated, is_fatal;

static int reset(void) {
    const double defaults[VALUE_COUNT] = {0, 0, 1, 0, 0, model.resource, 1, 2, 3, 4};
    if (is_fatal) abort();
    memcpy(model.values, defaults, sizeof defaults);
    return 0;
}

static void *instantiate(const char *token, const char *directory, const char *separator) {
    char path[4096];
    snprintf(path, sizeof path, "%s%snumber.txt", directory, separator);
    FILE *file = fopen(path, "r");
    if (is_instantiated || strcmp(token, "{lag}") || !file || fscanf(file, "%lf", &model.resource) != 1) return NULL;
    fclose(file);
    is_instantiated = true;
    reset();
    return &model;
}

static int step(double time, double duration, bool *has_ended) {
    double *values = model.values;
    int fault = time >= 2 ? (int)values[FAULT] : NO_FAULT;
    values[X] += (1 - exp(-duration)) * (values[GAIN] * values[U] - values[X]);
    values[IS_POSITIVE] = values[X] > 0;
    if (fault == NOT_FINITE) values[X] = NAN;
    *has_ended = fault == END_OF_RUN;
    if (fault != STEP_ERROR && fault != STEP_FATAL) return 0;
    if (model.logger2) model.logger2(model.environment, "lag", 3, "error", "%s at t = %g", "stiff", time);
    else model.logger3(model.environment, 3, "error", "stiff at t = 2");
    is_fatal = fault == STEP_FATAL;
    return is_fatal ? 4 : 3;
}

#define ACCESS(name, type, assignment, ...)                                                      \
    int name(void *instance, const unsigned *references, size_t count, type *data __VA_ARGS__) { \
        double *values = model.values + references[0];                                           \
        for (size_t index = 0; index < (references[0] == VECTOR ? 4 : 1); index++) assignment;   \
        return 0;                                                                                \
    }
#define GET data[index] = values[index]
#define SET values[index] = data[index]
#define COUNT , size_t value_count
ACCESS(fmi2GetReal, double, GET) ACCESS(fmi2GetInteger, int, GET) ACCESS(fmi2GetBoolean, int, GET)
ACCESS(fmi2SetReal, double, SET) ACCESS(fmi2SetInteger, int, SET)
ACCESS(fmi3GetFloat64, double, GET, COUNT) ACCESS(fmi3GetInt32, int, GET, COUNT) ACCESS(fmi3GetBoolean, bool, GET, COUNT)
ACCESS(fmi3SetFloat64, double, SET, COUNT) ACCESS(fmi3SetInt32, int, SET, COUNT)
ACCESS(fmi3GetFloat32, float, GET, COUNT) ACCESS(fmi3SetFloat32, float, SET, COUNT)

void *fmi2Instantiate(const char *name, int type, const char *guid, const char *uri, const Callbacks *callbacks,
                      int visible, int logging) {
    model.logger2 = callbacks->logger;
    model.environment = callbacks->environment;
    return instantiate(guid, uri + strlen("file://"), "/");
}
int fmi2SetupExperiment(void *instance, int has_tolerance, double tolerance, double start, int has_stop, double stop) {
    return has_stop ? 3 : 0;
}
int fmi2EnterInitializationMode(void *instance) { return 0; }
int fmi2DoStep(void *instance, double time, double duration, int is_final) {
    bool has_ended;
    int status = step(time, duration, &has_ended);
    return has_ended ? 2 : status;
}
int fmi2GetBooleanStatus(void *instance, int kind, int *value) { *value = kind == 3; return 0; }

void *fmi3InstantiateCoSimulation(const char *name, const char *token, const char *path, bool visible, bool logging,
                                  bool events, bool early_return, const unsigned *references, size_t count,
                                  void *environment, Logger3 logger, void *update) {
    model.logger3 = logger;
    model.environment = environment;
    return instantiate(token, path, "");
}
int fmi3EnterInitializationMode(void *instance, bool has_tolerance, double tolerance, double start, bool has_stop,
                                double stop) {
    return has_stop ? 3 : 0;
}
int fmi3DoStep(void *instance, double time, double duration, bool is_final, bool *has_event, bool *has_ended,
               bool *is_early, double *end_time) {
    return step(time, duration, has_ended);
}

#define LIFE_CYCLE(prefix)                                            \
    int prefix##ExitInitializationMode(void *instance) { return 0; }  \
    int prefix##Reset(void *instance) { return reset(); }             \
    int prefix##Terminate(void *instance) { return reset(); }         \
    void prefix##FreeInstance(void *instance) { reset(); }
LIFE_CYCLE(fmi2)
LIFE_CYCLE(fmi3)
