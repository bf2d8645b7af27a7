/* Two water tanks in series, as an FMI 2.0 co-simulation FMU with only the functions that qlambda calls.
   A pump fills the upper tank, which drains into the lower one. Levels are in cm, and times in s. */
#include <math.h>
#include <stdlib.h>

/* The value references in modelDescription.xml. */
enum { PUMP_VOLTAGE, LOWER_LEVEL, UPPER_LEVEL, LEAK, VARIABLE_COUNT };
enum { SUBSTEP_COUNT = 10 };

int fmi2Reset(void *instance) {
    double *values = instance;
    values[PUMP_VOLTAGE] = values[LEAK] = 0.0;
    values[LOWER_LEVEL] = values[UPPER_LEVEL] = 10.0;
    return 0;
}

int fmi2DoStep(void *instance, double time, double duration, int is_final) {
    double *values = instance;
    for (int substep = 0; substep < SUBSTEP_COUNT; substep++) {
        double inflow = 0.08 * values[PUMP_VOLTAGE];
        double transfer = 0.1 * sqrt(values[UPPER_LEVEL]);
        double outflow = 0.1 * (1.0 + values[LEAK]) * sqrt(values[LOWER_LEVEL]);
        values[UPPER_LEVEL] = fmax(0.0, values[UPPER_LEVEL] + (inflow - transfer) * duration / SUBSTEP_COUNT);
        values[LOWER_LEVEL] = fmax(0.0, values[LOWER_LEVEL] + (transfer - outflow) * duration / SUBSTEP_COUNT);
    }
    return 0;
}

int fmi2GetReal(void *instance, const unsigned *references, size_t count, double *values) {
    for (size_t index = 0; index < count; index++) values[index] = ((double *)instance)[references[index]];
    return 0;
}

int fmi2SetReal(void *instance, const unsigned *references, size_t count, const double *values) {
    for (size_t index = 0; index < count; index++) ((double *)instance)[references[index]] = values[index];
    return 0;
}

void *fmi2Instantiate(const char *name, int type, const char *guid, const char *resources, const void *callbacks,
                      int is_visible, int is_logging) {
    double *values = malloc(VARIABLE_COUNT * sizeof *values);
    if (values) fmi2Reset(values);
    return values;
}

int fmi2SetupExperiment(void *instance, int has_tolerance, double tolerance, double start, int has_stop, double stop) {
    return 0;
}
int fmi2EnterInitializationMode(void *instance) { return 0; }
int fmi2ExitInitializationMode(void *instance) { return 0; }
int fmi2Terminate(void *instance) { return 0; }
void fmi2FreeInstance(void *instance) { free(instance); }
