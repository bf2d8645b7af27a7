/* Runs the exported controller against the model, as firmware would against the tanks. */
#include <stdio.h>

#include "pump.h"
#include "tanks.c"

int main(void) {
    const double setpoint = 14.0, sample_time = 3.0;
    double tanks[VARIABLE_COUNT];
    fmi2Reset(tanks);
    tanks[LEAK] = 0.05;

    pump_state state;
    pump_reset(&state);
    for (int step = 0; step < 200; step++) {
        float observation[PUMP_OBSERVATION_COUNT], action[PUMP_ACTION_COUNT];
        observation[PUMP_OBSERVATION_LEVEL] = (float)tanks[LOWER_LEVEL];
        observation[PUMP_OBSERVATION_ERROR] = (float)(setpoint - tanks[LOWER_LEVEL]);
        observation[PUMP_OBSERVATION_UPPER_LEVEL] = (float)tanks[UPPER_LEVEL];
        if (pump_step(&state, observation, action) != 0) return 2;

        tanks[PUMP_VOLTAGE] = action[PUMP_ACTION_V1];
        fmi2DoStep(tanks, step * sample_time, sample_time, 1);
    }
    printf("Level after 600 s: %.2f cm, for a set point of %.2f cm\n", tanks[LOWER_LEVEL], setpoint);
    return fabs(tanks[LOWER_LEVEL] - setpoint) < 0.5 ? 0 : 1;
}
