/* The entry points of FMI 3.0, for `fmu.c`. */

LF_EXPORT const char* fmi3GetVersion(void) { return "3.0"; }

LF_EXPORT lf_fmu* fmi3InstantiateCoSimulation(const char* name, const char* token, LF_UNUSED const char* resources,
                                              LF_UNUSED bool is_visible, LF_UNUSED bool is_logging,
                                              LF_UNUSED bool uses_event_mode, LF_UNUSED bool may_return_early,
                                              LF_UNUSED const uint32_t* intermediate, LF_UNUSED size_t count,
                                              void* environment, void (*log)(void*, int, const char*, const char*),
                                              LF_UNUSED void* intermediate_update) {
  lf_fmu* self = calloc(1, sizeof(lf_fmu));
  if (!self) {
    return NULL;
  }
  self->environment = environment;
  self->log = log;
  return lf_finish(self, name, token);
}

LF_EXPORT int fmi3EnterInitializationMode(lf_fmu* self, LF_UNUSED bool has_tolerance, LF_UNUSED double tolerance,
                                          double start, LF_UNUSED bool has_stop, LF_UNUSED double stop) {
  self->start = self->time = start;
  return LF_OK;
}

LF_EXPORT int fmi3DoStep(lf_fmu* self, double time, double size, LF_UNUSED bool never_goes_back, bool* has_event,
                         bool* has_ended, bool* is_early, double* reached) {
  *has_event = *has_ended = *is_early = false;
  int status = lf_step(self, time, size, has_ended);
  *reached = self->time;
  return status;
}

LF_EXPORT lf_fmu* fmi3InstantiateModelExchange(void) { return NULL; }
LF_EXPORT lf_fmu* fmi3InstantiateScheduledExecution(void) { return NULL; }
LF_EXPORT int fmi3ExitInitializationMode(lf_fmu* self) { return lf_start(self); }
LF_EXPORT int fmi3Terminate(lf_fmu* self) { return lf_terminate(self); }
LF_EXPORT int fmi3Reset(lf_fmu* self) { return lf_reset(self); }
LF_EXPORT void fmi3FreeInstance(lf_fmu* self) { lf_free(self); }

LF_EXPORT int fmi3GetBinary(lf_fmu* self, const uint32_t* references, size_t count, size_t* sizes, void** values, size_t room) {
  return lf_access(self, false, LF_BINARY, sizeof(void*), references, count, sizes, values, room);
}

LF_EXPORT int fmi3SetBinary(lf_fmu* self, const uint32_t* references, size_t count, size_t* sizes, void** values, size_t room) {
  return lf_access(self, true, LF_BINARY, sizeof(void*), references, count, sizes, values, room);
}

#define LF_ACCESSORS(name, kind, type)                                                                              \
  LF_EXPORT int fmi3Get##name(lf_fmu* self, const uint32_t* references, size_t count, type* values, size_t room) {  \
    return lf_access(self, false, kind, sizeof(type), references, count, NULL, values, room);                       \
  }                                                                                                                 \
  LF_EXPORT int fmi3Set##name(lf_fmu* self, const uint32_t* references, size_t count, type* values, size_t room) {  \
    return lf_access(self, true, kind, sizeof(type), references, count, NULL, values, room);                        \
  }

LF_ACCESSORS(Float32, LF_FLOAT32, float)
LF_ACCESSORS(Float64, LF_FLOAT64, double)
LF_ACCESSORS(Int8, LF_INT8, int8_t)
LF_ACCESSORS(UInt8, LF_UINT8, uint8_t)
LF_ACCESSORS(Int16, LF_INT16, int16_t)
LF_ACCESSORS(UInt16, LF_UINT16, uint16_t)
LF_ACCESSORS(Int32, LF_INT32, int32_t)
LF_ACCESSORS(UInt32, LF_UINT32, uint32_t)
LF_ACCESSORS(Int64, LF_INT64, int64_t)
LF_ACCESSORS(UInt64, LF_UINT64, uint64_t)
LF_ACCESSORS(Boolean, LF_BOOLEAN, bool)
LF_ACCESSORS(String, LF_STRING, const char*)

LF_ACCEPT(fmi3SetDebugLogging)
/* The standard has an FMU export them all. */
LF_REFUSE(fmi3ActivateModelPartition)
LF_REFUSE(fmi3CompletedIntegratorStep)
LF_REFUSE(fmi3DeserializeFMUState)
LF_REFUSE(fmi3EnterConfigurationMode)
LF_REFUSE(fmi3EnterContinuousTimeMode)
LF_REFUSE(fmi3EnterEventMode)
LF_REFUSE(fmi3EnterStepMode)
LF_REFUSE(fmi3EvaluateDiscreteStates)
LF_REFUSE(fmi3ExitConfigurationMode)
LF_REFUSE(fmi3FreeFMUState)
LF_REFUSE(fmi3GetAdjointDerivative)
LF_REFUSE(fmi3GetClock)
LF_REFUSE(fmi3GetContinuousStateDerivatives)
LF_REFUSE(fmi3GetContinuousStates)
LF_REFUSE(fmi3GetDirectionalDerivative)
LF_REFUSE(fmi3GetEventIndicators)
LF_REFUSE(fmi3GetFMUState)
LF_REFUSE(fmi3GetIntervalDecimal)
LF_REFUSE(fmi3GetIntervalFraction)
LF_REFUSE(fmi3GetNominalsOfContinuousStates)
LF_REFUSE(fmi3GetNumberOfContinuousStates)
LF_REFUSE(fmi3GetNumberOfEventIndicators)
LF_REFUSE(fmi3GetNumberOfVariableDependencies)
LF_REFUSE(fmi3GetOutputDerivatives)
LF_REFUSE(fmi3GetShiftDecimal)
LF_REFUSE(fmi3GetShiftFraction)
LF_REFUSE(fmi3GetVariableDependencies)
LF_REFUSE(fmi3SerializeFMUState)
LF_REFUSE(fmi3SerializedFMUStateSize)
LF_REFUSE(fmi3SetClock)
LF_REFUSE(fmi3SetContinuousStates)
LF_REFUSE(fmi3SetFMUState)
LF_REFUSE(fmi3SetIntervalDecimal)
LF_REFUSE(fmi3SetIntervalFraction)
LF_REFUSE(fmi3SetShiftDecimal)
LF_REFUSE(fmi3SetShiftFraction)
LF_REFUSE(fmi3SetTime)
LF_REFUSE(fmi3UpdateDiscreteStates)
