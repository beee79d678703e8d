/* `bin/RTI`, and a federation's launcher. Their code is in the runtime's library, so that building
 * lfc-multi takes one slow link and not two, and an output folder holds that code once. */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

int lfc_rti_main(void);

int main(void) {
  /* What Rust does before its own `main`: no socket may become a standard stream, and a closed pipe
   * is an error that can be handled. */
  int file;
  do {
    file = open("/dev/null", O_RDWR);
  } while (file >= 0 && file <= STDERR_FILENO);
  close(file);
  signal(SIGPIPE, SIG_IGN);
  return lfc_rti_main();
}
