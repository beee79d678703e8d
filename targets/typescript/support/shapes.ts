/** Types with which a program can describe ports, and values on them. */

export type Absent = undefined;
export type Present = number | bigint | string | boolean | symbol | object | null;

export interface Read<T> {
  get(): T | Absent;
}

export interface Write<T> {
  set(value: T): void;
}

export interface ReadWrite<T> extends Read<T>, Write<T> {}

export interface MultiRead<T> {
  width(): number;
  get(channel: number): T | Absent;
}

export interface MultiWrite<T> {
  width(): number;
  set(channel: number, value: T): void;
  values(): (T | Absent)[];
}

export interface MultiReadWrite<T> extends MultiRead<T>, MultiWrite<T> {}
