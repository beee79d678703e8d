/** The base of the classes that `protoc.ts` generates, with the methods of google-protobuf's. */

import { type Field, type INamespace, MapField, Root, Type } from "lf:protobufjs";

export type MessageClass = new () => Message;
type Fields = Record<string, unknown>;

const types = new Map<unknown, Type>();
const classes = new Map<Type, MessageClass>();

/** `named` has the class of every message in `schema`, by its full name. */
export function register(schema: INamespace, named: Record<string, MessageClass>): void {
  const root = Root.fromJSON(schema);
  root.resolveAll();
  for (const [name, Class] of Object.entries(named)) {
    types.set(Class, root.lookupType(name));
    classes.set(root.lookupType(name), Class);
  }
}

/** `SomeField` for `some_field`, with `List` or `Map` after it where that applies. */
export function accessorName(field: Field): string {
  return (
    pascalCase(field.name) + (field instanceof MapField ? "Map" : field.repeated ? "List" : "")
  );
}

export function pascalCase(name: string): string {
  return name.toLowerCase().replace(/(?:^|_+)(.?)/g, (_, letter: string) => letter.toUpperCase());
}

export class Message {
  /** Those that are set. A map is a `Map`, and a message is a `Message`. */
  private fields: Fields = {};

  static deserializeBinary<T extends Message>(this: new () => T, bytes: Uint8Array): T {
    const type = types.get(this) as Type;
    return Message.wrap(type, type.toObject(type.decode(bytes), { longs: Number })) as T;
  }

  serializeBinary(): Uint8Array {
    return this.type.encode(this.type.fromObject(this.unwrap())).finish();
  }

  cloneMessage(): this {
    return Message.deserializeBinary.call(
      this.constructor as MessageClass,
      this.serializeBinary(),
    ) as this;
  }

  toObject(): Record<string, any> {
    const plain = (value: unknown): unknown => {
      if (value instanceof Message) return value.toObject();
      return value instanceof Map || Array.isArray(value) ? Array.from(value, plain) : value;
    };
    const key = (field: Field): string =>
      accessorName(field).replace(/^./, (it) => it.toLowerCase());
    return Object.fromEntries(
      this.type.fieldsArray.map((it) => [key(it), plain(this.read(it.name))]),
    );
  }

  protected read<T>(name: string): T {
    const field = this.type.fields[name];
    if (field instanceof MapField) return (this.fields[name] ??= new Map()) as T;
    if (field.repeated) return (this.fields[name] ??= []) as T;
    if (this.holds(name) || field.resolvedType instanceof Type) return this.fields[name] as T;
    if (field.bytes) return Uint8Array.from(field.typeDefault) as T;
    return (field.long ? Number(field.typeDefault) : field.typeDefault) as T;
  }

  protected write(name: string, value: unknown): this {
    const rivals = value === undefined ? undefined : this.type.fields[name].partOf?.oneof;
    for (const rival of rivals ?? []) delete this.fields[rival];
    this.fields[name] = value;
    return this;
  }

  protected holds(name: string): boolean {
    return Object.hasOwn(this.fields, name) && this.fields[name] !== undefined;
  }

  /** The number of the field of a `oneof` that is set, or 0. */
  protected chosen(oneof: string): number {
    return this.type.oneofs[oneof].fieldsArray.find((field) => this.holds(field.name))?.id ?? 0;
  }

  private get type(): Type {
    return types.get(this.constructor) as Type;
  }

  private unwrap(): Fields {
    const item = (value: unknown): unknown => (value instanceof Message ? value.unwrap() : value);
    const entries = Object.entries(this.fields).map(([name, value]) => {
      if (!(value instanceof Map))
        return [name, Array.isArray(value) ? value.map(item) : item(value)];
      return [name, Object.fromEntries(Array.from(value, ([key, each]) => [key, item(each)]))];
    });
    return Object.fromEntries(entries);
  }

  private static wrap(type: Type, plain: Fields): Message {
    const message = new (classes.get(type) as MessageClass)();
    for (const [name, value] of Object.entries(plain)) {
      const field = type.fields[name];
      const inner = field.resolvedType;
      const item = (it: unknown): unknown =>
        inner instanceof Type ? Message.wrap(inner, it as Fields) : it;
      if (field instanceof MapField) {
        const entries = Object.entries(value as Fields);
        message.fields[name] = new Map(entries.map(([key, it]) => [mapKey(field, key), item(it)]));
      } else {
        message.fields[name] = Array.isArray(value) ? value.map(item) : item(value);
      }
    }
    return message;
  }
}

function mapKey({ keyType }: MapField, key: string): unknown {
  return keyType === "string" ? key : keyType === "bool" ? key === "true" : Number(key);
}
