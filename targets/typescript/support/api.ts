/**
 * The names that reactions use. They are globals, so that a preamble may define any of them anew,
 * and so that the modules that it imports see them too.
 */

import * as half from "./half.ts";
import * as logging from "./log.ts";
import type * as reactor from "./reactor.ts";
import type * as shapes from "./shapes.ts";
import * as tensor from "./tensor.ts";
import * as time from "./time.ts";
import * as utilities from "./util.ts";

export { f16 } from "./half.ts";
export { Log } from "./log.ts";
export type { Sched } from "./reactor.ts";
export type * from "./shapes.ts";
export { type ReadonlyTensor, Tensor } from "./tensor.ts";
export { Tag, TimeUnit, TimeValue, UnitBasedTimeValue } from "./time.ts";

export const getCurrentPhysicalTime = utilities.util.getCurrentPhysicalTime;

declare global {
  var f16: typeof half.f16;
  var Log: typeof logging.Log;
  var Tag: typeof time.Tag;
  var Tensor: tensor.TensorClass;
  var TimeUnit: typeof time.TimeUnit;
  var TimeValue: typeof time.TimeValue;
  var UnitBasedTimeValue: typeof time.UnitBasedTimeValue;
  var util: utilities.Util;

  type Tag = time.Tag;
  type Tensor<Data extends tensor.Items = tensor.Items> = tensor.Tensor<Data>;
  type ReadonlyTensor<Data extends tensor.Items = tensor.Items> = tensor.ReadonlyTensor<Data>;
  type TimeUnit = time.TimeUnit;
  type TimeValue = time.TimeValue;
  type UnitBasedTimeValue = time.UnitBasedTimeValue;
  type Sched<T> = reactor.Sched<T>;
  type Present = shapes.Present;
  type Read<T> = shapes.Read<T>;
  type Write<T> = shapes.Write<T>;
  type ReadWrite<T> = shapes.ReadWrite<T>;
  type MultiReadWrite<T> = shapes.MultiReadWrite<T>;

  namespace Log {
    type LogLevel = logging.Level;
  }

  // Upstream's reactions have `Tag` only by this name.
  var __Tag: typeof time.Tag;
  type __Tag = time.Tag;

  type bool = boolean;
  type i8 = number;
  type i16 = number;
  type i32 = number;
  type i64 = bigint;
  type u8 = number;
  type u16 = number;
  type u32 = number;
  type u64 = bigint;
  type f16 = number;
  type f32 = number;
  type f64 = number;
  type time = TimeValue;
  type bytes = Uint8Array;

  // Existing programs rely on the browser's signatures, which leave the arguments unchecked.
  function setTimeout(
    callback: (...given: never[]) => void,
    delay: number,
    ...given: unknown[]
  ): NodeJS.Timeout;
  function setInterval(
    callback: (...given: never[]) => void,
    delay: number,
    ...given: unknown[]
  ): NodeJS.Timeout;
}

Object.assign(globalThis, time, utilities, half, {
  Log: logging.Log,
  Tensor: tensor.Tensor,
  __Tag: time.Tag,
});
