/* One process of a HELICS federation on loopback: helics ROLE PORT COUNT */
#include <helics/helics.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "report.h"

static HelicsError error;
static int port;
static int64_t count;

static void fail(const char* problem) {
  fprintf(stderr, "%s\n", problem);
  exit(1);
}

/* HELICS skips a call that is given a pending error, so one check can follow several calls. */
static void check_calls(void) {
  if (error.error_code != HELICS_OK) {
    fail(error.message);
  }
}

static void require(bool condition, const char* problem) {
  check_calls();
  if (!condition) {
    fail(problem);
  }
}

static void run_broker(int federates) {
  char options[128];
  snprintf(options, sizeof options,
           "--federates=%d --local_interface=127.0.0.1 --reuse_address --port=%d", federates, port);
  HelicsBroker broker = helicsCreateBroker("tcp", "broker", options, &error);
  require(helicsBrokerIsConnected(broker), "the broker does not listen");
  report("listening", port);
  helicsBrokerWaitForDisconnect(broker, -1, &error);
}

typedef struct {
  HelicsFederate federate;
  HelicsPublication output;
  HelicsInput input;
} Member;

/* Publishes under its own name, and reads what `upstream` publishes, if that is not null. */
static Member join(const char* name, const char* upstream, bool in_cycle) {
  char options[160];
  snprintf(options, sizeof options,
           "--federates=1 --local_interface=127.0.0.1 --reuse_address "
           "--broker_address=127.0.0.1 --brokerport=%d", port);
  HelicsFederateInfo info = helicsCreateFederateInfo();
  helicsFederateInfoSetCoreTypeFromString(info, "tcp", &error);
  helicsFederateInfoSetCoreInitString(info, options, &error);
  /* Without it, a cycle of federates that wait for events is granted wrong times. */
  helicsFederateInfoSetFlagOption(info, HELICS_FLAG_RESTRICTIVE_TIME_POLICY, in_cycle, &error);

  Member member = {.federate = helicsCreateValueFederate(name, info, &error)};
  helicsFederateInfoFree(info);
  member.output = helicsFederateRegisterGlobalPublication(member.federate, name,
                                                          HELICS_DATA_TYPE_INT, "", &error);
  if (upstream) {
    member.input = helicsFederateRegisterSubscription(member.federate, upstream, "", &error);
  }
  helicsFederateEnterExecutingMode(member.federate, &error);
  check_calls();
  return member;
}

static void publish(Member member, int64_t value) {
  helicsPublicationPublishInteger(member.output, value, &error);
}

/* Asks for a time past the last, which the next value interrupts. */
static void expect(Member member, int64_t value) {
  helicsFederateRequestTime(member.federate, (HelicsTime)count + 1, &error);
  require(helicsInputIsUpdated(member.input), "a time was granted with no value");
  require(helicsInputGetInteger(member.input, &error) == value, "a value is wrong");
}

static void report_end(void) {
  report("ended", monotonic_nanos());
  report("checked", count);
}

static Member run_source(void) {
  Member member = join("source", NULL, false);
  report("began", monotonic_nanos());
  for (int64_t i = 1; i <= count; i++) {
    helicsFederateRequestTime(member.federate, (HelicsTime)i, &error);
    publish(member, i);
  }
  return member;
}

static Member run_relay(void) {
  Member member = join("relay", "source", false);
  for (int64_t i = 1; i <= count; i++) {
    expect(member, i);
    publish(member, i + 1);
  }
  return member;
}

static Member run_sink(void) {
  Member member = join("sink", "relay", false);
  for (int64_t i = 1; i <= count; i++) {
    expect(member, i + 1);
  }
  report_end();
  return member;
}

static Member run_ping(void) {
  Member member = join("ping", "pong", true);
  report("began", monotonic_nanos());
  for (int64_t i = 1; i <= count; i++) {
    publish(member, i);
    expect(member, i);
  }
  report_end();
  return member;
}

static Member run_pong(void) {
  Member member = join("pong", "ping", true);
  for (int64_t i = 1; i <= count; i++) {
    expect(member, i);
    publish(member, i);
  }
  return member;
}

static const struct {
  const char* name;
  Member (*run)(void);
} roles[] = {{"source", run_source}, {"relay", run_relay}, {"sink", run_sink},
             {"ping", run_ping},     {"pong", run_pong}};

static void run_federate(const char* role) {
  for (size_t i = 0; i < sizeof roles / sizeof *roles; i++) {
    if (strcmp(role, roles[i].name) == 0) {
      helicsFederateFinalize(roles[i].run().federate, &error);
      return;
    }
  }
  fail("there is no such role");
}

/* The broker's count is that of the federates. */
int main(int argc, char** argv) {
  error = helicsErrorInitialize();
  require(argc == 4, "usage: helics ROLE PORT COUNT");
  port = atoi(argv[2]);
  count = atoll(argv[3]);
  if (strcmp(argv[1], "broker") == 0) {
    run_broker((int)count);
  } else {
    run_federate(argv[1]);
  }
  check_calls();
  helicsCloseLibrary();
}
