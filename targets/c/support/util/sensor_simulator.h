/* Lets keys stand in for sensors: each key that is pressed schedules a physical action. */
#ifndef SENSOR_SIMULATOR_H
#define SENSOR_SIMULATOR_H

#include "lf_type_info.h"

LF_BEGIN_C

/* Prints the lines and starts to read the standard input. With a `log_file`, messages up to
 * `log_level` go there too. Returns 0 for success. */
int start_sensor_simulator(const char* lines[], int line_count, int tick_width, char* log_file,
                           int log_level);
/* Gives the terminal back. This also happens when the program ends. */
void end_sensor_simulator(void);
/* Prints a mark, and starts a new line after every `tick_width` of them. */
void show_tick(const char* mark);
/* The action gets the key as its value, if its type is `char`. The key '\0' stands for every key.
 * Returns 0 for success, 1 if the key is taken, and 3 if the action is null. */
int register_sensor_key(char key, void* action);

LF_END_C
#endif
