/* The entry points of FMI 2.0, for `fmu.c`. */

LF_EXPORT const char* fmi2GetVersion(void) { return "2.0"; }
LF_EXPORT const char* fmi2GetTypesPlatform(void) { return "default"; }

LF_EXPORT lf_fmu* fmi2Instantiate(const char* name, int type, const char* token, LF_UNUSED const char* resources,
                                  const lf_callbacks* callbacks, LF_UNUSED int is_visible, LF_UNUSED int is_logging) {
  enum { co_simulation = 1 };
  lf_fmu* self = type == co_simulation && callbacks ? calloc(1, sizeof(lf_fmu)) : NULL;
  if (!self) {
    return NULL;
  }
  self->callbacks = *callbacks;
  self->environment = callbacks->environment;
  return lf_finish(self, name, token);
}

LF_EXPORT int fmi2SetupExperiment(lf_fmu* self, LF_UNUSED int has_tolerance, LF_UNUSED double tolerance, double start,
                                  LF_UNUSED int has_stop, LF_UNUSED double stop) {
  self->start = self->time = start;
  return LF_OK;
}

/* To discard a step is how FMI 2 ends a simulation. */
LF_EXPORT int fmi2DoStep(lf_fmu* self, double time, double size, LF_UNUSED int never_goes_back) {
  bool has_ended = false;
  int status = lf_step(self, time, size, &has_ended);
  return has_ended ? LF_DISCARD : status;
}

enum { LF_LAST_SUCCESSFUL_TIME = 2, LF_TERMINATED = 3 };

LF_EXPORT int fmi2GetRealStatus(lf_fmu* self, int kind, double* value) {
  *value = self->time;
  return kind == LF_LAST_SUCCESSFUL_TIME ? LF_OK : LF_DISCARD;
}

LF_EXPORT int fmi2GetBooleanStatus(lf_fmu* self, int kind, int* value) {
  *value = self->has_started && lf_api->end(self->reactor) >= 0;
  return kind == LF_TERMINATED ? LF_OK : LF_DISCARD;
}

LF_EXPORT int fmi2GetStatus(void) { return LF_DISCARD; }
LF_EXPORT int fmi2GetIntegerStatus(void) { return LF_DISCARD; }
LF_EXPORT int fmi2GetStringStatus(void) { return LF_DISCARD; }
LF_EXPORT int fmi2ExitInitializationMode(lf_fmu* self) { return lf_start(self); }
LF_EXPORT int fmi2Terminate(lf_fmu* self) { return lf_terminate(self); }
LF_EXPORT int fmi2Reset(lf_fmu* self) { return lf_reset(self); }
LF_EXPORT void fmi2FreeInstance(lf_fmu* self) { lf_free(self); }

#define LF_ACCESSORS(name, kind, type)                                                                   \
  LF_EXPORT int fmi2Get##name(lf_fmu* self, const uint32_t* references, size_t count, type* values) {    \
    return lf_access(self, false, kind, sizeof(type), references, count, NULL, values, count);           \
  }                                                                                                      \
  LF_EXPORT int fmi2Set##name(lf_fmu* self, const uint32_t* references, size_t count, type* values) {    \
    return lf_access(self, true, kind, sizeof(type), references, count, NULL, values, count);            \
  }

LF_ACCESSORS(Real, LF_FLOAT64, double)
LF_ACCESSORS(Integer, LF_INT32, int)
LF_ACCESSORS(Boolean, LF_BOOLEAN, int)
LF_ACCESSORS(String, LF_STRING, const char*)

LF_ACCEPT(fmi2SetDebugLogging)
LF_ACCEPT(fmi2EnterInitializationMode)
LF_REFUSE(fmi2GetFMUstate)
LF_REFUSE(fmi2SetFMUstate)
LF_REFUSE(fmi2FreeFMUstate)
LF_REFUSE(fmi2SerializedFMUstateSize)
LF_REFUSE(fmi2SerializeFMUstate)
LF_REFUSE(fmi2DeSerializeFMUstate)
LF_REFUSE(fmi2GetDirectionalDerivative)
LF_REFUSE(fmi2SetRealInputDerivatives)
LF_REFUSE(fmi2GetRealOutputDerivatives)
LF_REFUSE(fmi2CancelStep)
