// The part of the standard library that is written in JavaScript. It runs at the start of each path.
/* global native */
/* eslint no-redeclare: ["error", { builtinGlobals: false }] -- This file defines those globals. */
"use strict";

const { hide, share, isConcrete } = native;
const { keys, setPrototypeOf, defineProperty } = Object;
const isObject = (value) => (typeof value === "object" && value !== null) || typeof value === "function";
const whole = (value) => Math.trunc(value) || 0;
const relative = (position, length) => (position < 0 ? Math.max(length + whole(position), 0) : Math.min(whole(position), length));

/** Gives an object methods that only say that they are not supported. */
function lack(holder, names) {
  for (const name of names.split(" ")) hide(holder, { [name]: () => native.unsupported("`" + name + "`") });
}

// A symbol is a string that begins with @@, which no list of keys shows.
let symbols = 0;
hide(globalThis, { Symbol: (name) => `@@${name}#${symbols++}` });
hide(Symbol, { iterator: "@@iterator", toStringTag: "@@toStringTag", for: (name) => `@@${name}` });
for (const name of ["toPrimitive", "hasInstance", "asyncIterator"]) {
  defineProperty(Symbol, name, { get: () => (native.unsupported("`Symbol." + name + "`"), "@@" + name) });
}

function defineError(name, parent) {
  function Type(message) {
    const error = this instanceof Type ? this : Object.create(Type.prototype);
    if (message !== undefined) hide(error, { message: String(message) });
    return error;
  }
  hide(Type, { name });
  hide(setPrototypeOf(Type.prototype, parent.prototype), { name, message: "" });
  hide(globalThis, { [name]: Type });
  share(name, Type.prototype);
}
defineError("Error", Object);
for (const name of ["Type", "Range", "Reference", "Syntax", "URI", "Eval", "InvalidCharacter"]) defineError(name + "Error", Error);
hide(Error, { captureStackTrace() {} });
hide(Error.prototype, {
  toString() { return this.message === "" ? this.name : `${this.name}: ${this.message}`; },
  get stack() { return `${this}\n    at <anonymous>`; },
  get description() { return this.message; },
});

const iteratorOf = (items) => {
  let index = 0;
  const iterator = {
    next: () => (index < items.length ? { value: items[index++], done: false } : { value: undefined, done: true }),
    "@@iterator": () => iterator,
  };
  return iterator;
};
function iterate(source) {
  if (typeof source?.["@@iterator"] !== "function") throw new TypeError("a value is not iterable");
  const [iterator, items] = [source["@@iterator"](), []];
  if (!isConcrete(iterator)) return iterator;
  for (let step = iterator.next(); !step.done; step = iterator.next()) items.push(step.value);
  return items;
}
share("iterate", iterate);
share("require", globalThis.require);
share("strings", ([cooked, raw]) => Object.assign(cooked, { raw }));
share("later", (code) => () => native.run(code));

hide(Object, {
  create: (prototype, descriptors) => Object.defineProperties(setPrototypeOf({}, prototype), descriptors ?? {}),
  defineProperties(object, descriptors) {
    for (const key of keys(descriptors)) defineProperty(object, key, descriptors[key]);
    return object;
  },
  values: (object) => keys(object).map((key) => object[key]),
  entries: (object) => keys(object).map((key) => [key, object[key]]),
  fromEntries(entries) {
    const object = {};
    for (const [key, value] of entries) object[key] = value;
    return object;
  },
  is: (one, other) => (one === other ? one !== 0 || 1 / one === 1 / other : one !== one && other !== other),
  hasOwn: (object, key) => Object.prototype.hasOwnProperty.call(object, key),
  getOwnPropertySymbols: () => [],
});
hide(Object.prototype, {
  propertyIsEnumerable(key) { return Object.getOwnPropertyDescriptor(this, key)?.enumerable ?? false; },
  toLocaleString() { return this.toString(); },
});
lack(Object, "seal isSealed preventExtensions isExtensible getOwnPropertyDescriptors groupBy");
lack(Object.prototype, "__defineGetter__ __defineSetter__");

hide(Function.prototype, {
  bind(self, ...first) {
    const target = this;
    return function bound(...rest) {
      return this instanceof bound ? new target(...first, ...rest) : target.call(self, ...first, ...rest);
    };
  },
});

/** The index of the first element, from one end, for which a test holds. */
function indexWhere(array, test, self, step, skipsHoles, start = step > 0 ? 0 : array.length - 1) {
  const length = array.length;
  for (let index = start; step > 0 ? index < length : index >= 0; index += step) {
    if ((!skipsHoles || index in array) && test.call(self, array[index], index, array)) return index;
  }
  return -1;
}
function reduce(array, combine, start, step) {
  const visit = (item, index) => void (start = [start.length ? combine(start[0], item, index, array) : item]);
  indexWhere(array, visit, undefined, step, true);
  if (!start.length) throw new TypeError("Reduce of empty array with no initial value");
  return start[0];
}
function sorted(items, compare) {
  if (items.length < 2) return items;
  const middle = items.length >> 1;
  const [left, right, all] = [sorted(items.slice(0, middle), compare), sorted(items.slice(middle), compare), []];
  while (left.length && right.length) all.push(compare(right[0], left[0]) < 0 ? right.shift() : left.shift());
  return all.concat(left, right);
}
hide(Array, {
  of: (...items) => items,
  from(source, change) {
    const isIterable = typeof source === "string" || !isConcrete(source) || source["@@iterator"];
    const items = isIterable ? [...source] : Array.prototype.slice.call(source);
    return [...items].map((item, index) => (change ? change(item, index) : item));
  },
});
hide(Array.prototype, {
  toString() { return this.join(); },
  at(index) { return this[index <= -1 ? this.length + whole(index) : whole(index)]; },
  forEach(visit, self) {
    for (let index = 0, length = this.length; index < length; index++) {
      if (index in Object(this)) visit.call(self, this[index], index, this);
    }
  },
  map(change, self) {
    const all = [];
    let index = 0;
    for (const length = this.length; index < length; index++) {
      if (index in Object(this)) all[index] = change.call(self, this[index], index, this);
    }
    all.length = index;
    return all;
  },
  filter(test, self) {
    const kept = [];
    Array.prototype.forEach.call(this, (item, index) => test.call(self, item, index, this) && kept.push(item));
    return kept;
  },
  some(test, self) { return indexWhere(Object(this), test, self, 1, true) >= 0; },
  every(test, self) { return indexWhere(Object(this), (...given) => !test.apply(self, given), self, 1, true) < 0; },
  findIndex(test, self) { return indexWhere(this, test, self, 1); },
  findLastIndex(test, self) { return indexWhere(this, test, self, -1); },
  find(test, self) { return this[indexWhere(this, test, self, 1)]; },
  findLast(test, self) { return this[indexWhere(this, test, self, -1)]; },
  indexOf(wanted, from) {
    for (let index = from ? relative(whole(from), this.length) : 0; index < this.length; index++) {
      if (this[index] === wanted && index in Object(this)) return index;
    }
    return -1;
  },
  lastIndexOf(wanted, ...from) {
    const last = this.length - 1;
    const start = !from.length ? last : from[0] <= -1 ? last + 1 + whole(from[0]) : Math.min(whole(from[0]), last);
    return indexWhere(Object(this), (item) => item === wanted, undefined, -1, true, start + 0);
  },
  includes(wanted, from) {
    const isWanted = (item) => item === wanted || (isConcrete(item) && Object.is(item, wanted));
    return indexWhere(this, isWanted, undefined, 1, false, from ? relative(whole(from), this.length) : 0) >= 0;
  },
  reduce(combine, ...start) { return reduce(Object(this), combine, start, 1); },
  reduceRight(combine, ...start) { return reduce(Object(this), combine, start, -1); },
  fill(value, start, end = this.length) {
    const last = relative(whole(end), this.length);
    for (let index = relative(whole(start), this.length); index < last; index++) this[index] = value;
    return this;
  },
  flat(depth = 1) {
    const all = [];
    this.forEach((item) => (depth >= 1 && Array.isArray(item) ? all.push(...item.flat(depth - 1)) : all.push(item)));
    return all;
  },
  flatMap(change, self) { return this.map(change, self).flat(); },
  sort(compare = (one, other) => (String(one) < String(other) ? -1 : 1)) {
    const [present, length] = [this.filter(() => true), this.length];
    const all = sorted(present.filter((item) => item !== undefined), compare);
    for (let index = 0; index < length; index++) {
      if (index < present.length) this[index] = all[index];
      else delete this[index];
    }
    return this;
  },
  toSorted(compare) { return [...this].sort(compare); },
  toReversed() { return [...this].reverse(); },
  keys() { return iteratorOf([...this].map((_, index) => index)); },
  values() { return iteratorOf(this); },
  entries() { return iteratorOf([...this].map((item, index) => [index, item])); },
  "@@iterator"() { return iteratorOf(this); },
});
lack(Array.prototype, "copyWithin toSpliced with");

function padding(text, length, filler = " ") {
  const missing = whole(length) - text.length;
  return missing > 0 && `${filler}` !== "" ? `${filler}`.repeat(Math.ceil(missing / `${filler}`.length)).slice(0, missing) : "";
}
hide(String, {
  fromCodePoint(...codes) {
    const units = (code) => (code > 0xffff ? [0xd7c0 + (code >> 10), 0xdc00 + (code & 0x3ff)] : [code]);
    return String.fromCharCode(...codes.flatMap(units));
  },
  raw: ({ raw }, ...values) => raw.reduce((all, text, index) => all + values[index - 1] + text),
});
hide(String.prototype, {
  at(index) { return `${this}`[index <= -1 ? `${this}`.length + whole(index) : whole(index)]; },
  concat(...others) { return others.reduce((all, other) => `${all}${other}`, `${this}`); },
  codePointAt(index) {
    const first = this.charCodeAt(index);
    const second = first >= 0xd800 && first < 0xdc00 ? this.charCodeAt(whole(index) + 1) : NaN;
    if (second >= 0xdc00 && second < 0xe000) return ((first - 0xd7c0) << 10) + second - 0xdc00;
    return first >= 0 ? first : undefined;
  },
  padStart(length, filler) { return padding(`${this}`, length, filler) + this; },
  padEnd(length, filler) { return this + padding(`${this}`, length, filler); },
  link(address) { return `<a href="${`${address}`.replaceAll('"', "&quot;")}">${this}</a>`; },
  toLocaleLowerCase: String.prototype.toLowerCase,
  toLocaleUpperCase: String.prototype.toUpperCase,
  trimLeft: String.prototype.trimStart,
  trimRight: String.prototype.trimEnd,
  "@@iterator"() { return iteratorOf([...`${this}`]); },
});
for (const [name, tag] of Object.entries({ bold: "b", italics: "i", big: "big", small: "small", sub: "sub", sup: "sup" })) {
  hide(String.prototype, { [name]() { return `<${tag}>${this}</${tag}>`; } });
}
lack(String.prototype, "normalize localeCompare anchor fontcolor fontsize blink fixed strike isWellFormed toWellFormed");

hide(RegExp.prototype, {
  toString() { return `/${this.source}/${this.flags}`; },
  get source() { return native.sourceOf(this).replace(/\\.|\[(?:\\.|[^\]])*\]|\//gs, (part) => (part === "/" ? "\\/" : part)) || "(?:)"; },
  get flags() { return native.flagsOf(this); },
  get global() { return this.flags.includes("g"); },
  get ignoreCase() { return this.flags.includes("i"); },
  get multiline() { return this.flags.includes("m"); },
  get sticky() { return this.flags.includes("y"); },
  get unicode() { return this.flags.includes("u"); },
});
lack(RegExp.prototype, "compile");

hide(globalThis, {
  isNaN: (value) => Number.isNaN(Number(value)),
  isFinite: (value) => Number.isFinite(Number(value)),
  queueMicrotask: native.defer,
  requestAnimationFrame: (callback) => setTimeout(callback),
  console: {},
});
for (const name of "log info warn error debug trace table exception assert clear dir group groupEnd time timeEnd".split(" ")) {
  console[name] = function () {};
}
hide(Number, {
  parseInt, parseFloat, NaN,
  isNaN: (value) => isConcrete(value) && value !== value,
  isFinite: (value) => typeof value === "number" && value > -Infinity && value < Infinity,
  isInteger: (value) => Number.isFinite(value) && Math.floor(value) === value,
  isSafeInteger: (value) => Number.isInteger(value) && Math.abs(value) < 2 ** 53,
  MAX_SAFE_INTEGER: 2 ** 53 - 1, MIN_SAFE_INTEGER: 1 - 2 ** 53, MAX_VALUE: 1.7976931348623157e308, MIN_VALUE: 5e-324,
  EPSILON: 2 ** -52, POSITIVE_INFINITY: Infinity, NEGATIVE_INFINITY: -Infinity,
});
lack(Number.prototype, "toPrecision toExponential toLocaleString");
hide(Math, {
  PI: 3.141592653589793, E: 2.718281828459045, LN2: 0.6931471805599453, LN10: 2.302585092994046,
  LOG2E: 1.4426950408889634, LOG10E: 0.4342944819032518, SQRT2: 1.4142135623730951, SQRT1_2: 0.7071067811865476,
  imul: (one, other) => ((one & 0xffff) * (other | 0) + (((one >>> 16) * (other | 0)) << 16)) | 0,
  hypot: (...sides) => Math.sqrt(sides.reduce((sum, side) => sum + side * side, 0)),
});
lack(Math, "fround");

function stringify(holder, key, replacer, gap, indent, open) {
  let value = holder[key];
  if (!isConcrete(value)) return native.isText(value) ? native.quote(value) : `${value}`;
  if (isObject(value) && typeof value.toJSON === "function") value = value.toJSON(key);
  if (typeof replacer === "function") value = replacer.call(holder, key, value);
  if (value instanceof String || value instanceof Number || value instanceof Boolean) value = value.valueOf();
  if (typeof value === "string") return native.quote(value);
  if (typeof value === "number") return isFinite(value) ? `${value}` : "null";
  if (value === undefined || typeof value === "function") return undefined;
  if (!isObject(value)) return `${value}`;
  if (open.includes(value)) throw new TypeError("Converting circular structure to JSON");
  const inner = (name) => stringify(value, `${name}`, replacer, gap, indent + gap, [...open, value]);
  const entry = (name, text = inner(name)) => (text === undefined ? [] : `${native.quote(name)}:${gap && " "}${text}`);
  const parts = Array.isArray(value)
    ? [...value].map((_, index) => inner(index) ?? "null")
    : (Array.isArray(replacer) ? replacer : keys(value)).flatMap((name) => entry(name));
  const [start, end] = gap && parts.length ? [`\n${indent}${gap}`, `\n${indent}`] : ["", ""];
  const body = start + parts.join("," + start) + end;
  return Array.isArray(value) ? `[${body}]` : `{${body}}`;
}
function revive(holder, key, reviver) {
  const value = holder[key];
  for (const name of isConcrete(value) && isObject(value) ? keys(value) : []) {
    value[name] = revive(value, name, reviver);
    if (value[name] === undefined) delete value[name];
  }
  return reviver.call(holder, key, value);
}
hide(globalThis, {
  JSON: {},
  Reflect: {
    apply: (target, self, given) => target.apply(self, given),
    construct: (Target, given) => new Target(...given),
    get: (object, key) => object[key],
    set: (object, key, value) => ((object[key] = value), true),
    has: (object, key) => key in object,
    deleteProperty: (object, key) => delete object[key],
    defineProperty: (...given) => Boolean(defineProperty(...given)),
    ownKeys: Object.getOwnPropertyNames,
    getPrototypeOf: Object.getPrototypeOf,
  },
});
hide(JSON, {
  parse: (text, reviver) => (reviver ? revive({ "": native.parseJson(text) }, "", reviver) : native.parseJson(text)),
  stringify(value, replacer, gap) {
    gap = typeof gap === "number" ? padding("", Math.min(gap, 10)) : typeof gap === "string" ? gap.slice(0, 10) : "";
    return stringify({ "": value }, "", replacer, gap, "", []);
  },
});

const slotOf = (key) => (!isConcrete(key) ? `string:${key}` : isObject(key) ? `object:${native.identity(key)}` : `${typeof key}:${key}`);
const unsigned = (key) => (isConcrete(key) && key === 0 ? 0 : key);
class Collection {
  #slots = {};
  get size() { return keys(this.#slots).length; }
  has(key) { return slotOf(key) in this.#slots; }
  get(key) { return this.#slots[slotOf(key)]?.[1]; }
  set(key, value) { return (this.#slots[slotOf(key)] = [unsigned(key), value]), this; }
  add(key) { return this.set(key, unsigned(key)); }
  delete(key) { return this.has(key) && delete this.#slots[slotOf(key)]; }
  clear() { this.#slots = {}; }
  entries() { return iteratorOf(Object.values(this.#slots).map((entry) => [...entry])); }
  keys() { return iteratorOf(Object.values(this.#slots).map((entry) => entry[0])); }
  values() { return iteratorOf(Object.values(this.#slots).map((entry) => entry[1])); }
  forEach(visit, self) { for (const [key, value] of this.entries()) visit.call(self, value, key, this); }
}
class Map extends Collection {
  constructor(entries) {
    super();
    for (const [key, value] of entries ?? []) this.set(key, value);
  }
  "@@iterator"() { return this.entries(); }
}
class Set extends Collection {
  constructor(items) {
    super();
    for (const item of items ?? []) this.add(item);
  }
  "@@iterator"() { return this.keys(); }
}

class Promise {
  #outcome;
  #waiting = [];
  constructor(start) {
    const settle = (isKept, value) => {
      this.#outcome ??= { isKept, value };
      for (const react of this.#waiting.splice(0)) native.defer(react);
    };
    const reject = (error) => settle(false, error);
    const resolve = (value) => (value instanceof Object && value.then ? value.then(resolve, reject) : settle(true, value));
    native.attempt(() => start((value) => (isConcrete(value) ? resolve(value) : settle(true, value)), reject), reject);
  }
  then(onKept, onBroken) {
    return new Promise((resolve, reject) => {
      const react = () => {
        const { isKept, value } = this.#outcome;
        const handler = isKept ? onKept : onBroken;
        if (handler) native.attempt(() => resolve(handler(value)), reject);
        else (isKept ? resolve : reject)(value);
      };
      if (this.#outcome) native.defer(react);
      else this.#waiting.push(react);
    });
  }
  catch(onBroken) { return this.then(undefined, onBroken); }
  finally(visit) { return this.then((value) => (visit(), value), (error) => (visit(), Promise.reject(error))); }
  static resolve(value) { return new Promise((resolve) => resolve(value)); }
  static reject(error) { return new Promise((_, reject) => reject(error)); }
  static race(all) { return new Promise((resolve, reject) => [...all].forEach((one) => Promise.resolve(one).then(resolve, reject))); }
  static all(all) {
    const add = (list, one) => list.then((values) => Promise.resolve(one).then((value) => [...values, value]));
    return [...all].reduce(add, Promise.resolve([]));
  }
  /** An `await` runs other tasks until its promise has settled. */
  static wait(value) {
    const promise = Promise.resolve(value);
    while (!promise.#outcome) {
      if (!native.runNextTask()) return native.unsupported("waiting for a promise that only later code settles");
    }
    if (!promise.#outcome.isKept) throw promise.#outcome.value;
    return promise.#outcome.value;
  }
}
lack(Promise, "any allSettled");
share("resolve", Promise.resolve);
share("reject", Promise.reject);
share("await", Promise.wait);

const codesOf = (binary) => binary.split("").map((one) => one.charCodeAt(0));
function defineTypedArray(name, bits, isSigned) {
  function Type(source = 0) {
    const items = typeof source === "number" ? Array(source).fill(0) : Array.from(source);
    native.makeTyped(items, bits, isSigned);
    for (let index = 0; index < items.length; index++) items[index] += 0;
    return setPrototypeOf(items, Type.prototype);
  }
  hide(Type, { from: (source, change) => Type(Array.from(source, change)) });
  hide(setPrototypeOf(Type.prototype, Array.prototype), {
    slice(start, end) { return Type(Array.prototype.slice.call(this, start, end)); },
    map(change) { return Type(Array.prototype.map.call(this, change)); },
    set(source, offset = 0) { for (let index = 0; index < source.length; index++) this[offset + index] = source[index]; },
    get buffer() { return native.unsupported("`ArrayBuffer`"); },
    get byteLength() { return (this.length * bits) / 8; },
  });
  lack(Type.prototype, "subarray");
  hide(globalThis, { [name]: Type });
  return Type;
}
for (const bits of [8, 16, 32]) {
  defineTypedArray(`Uint${bits}Array`, bits, false);
  defineTypedArray(`Int${bits}Array`, bits, true);
}

/** Between a text in an encoding and its bytes, each of which is one character. */
const hexOf = (code) => code.toString(16).padStart(2, "0");
const base64Of = (text) => (isConcrete(text) ? text.replace(/-/g, "+").replace(/_/g, "/").replace(/=.*|[^\w+/]/gs, "") : text);
const codecs = {
  utf8: [native.encodeUtf8, native.decodeUtf8],
  latin1: [String, String],
  base64: [(text) => atob(base64Of(text)), btoa],
  hex: [(text) => unescape(text.replace(/../g, "%$&")), (bytes) => bytes.replace(/./gs, (one) => hexOf(one.charCodeAt(0)))],
  utf16le: [
    (text) => text.replace(/./gs, (one) => String.fromCharCode(one.charCodeAt(0) & 255, one.charCodeAt(0) >> 8)),
    (bytes) => bytes.replace(/..?/gs, (two) => (two[1] ? String.fromCharCode(two.charCodeAt(0) | (two.charCodeAt(1) << 8)) : "")),
  ],
};
Object.assign(codecs, { binary: codecs.latin1, ascii: codecs.latin1, ucs2: codecs.utf16le });
function recode(text, encoding, direction) {
  const codec = codecs[(encoding ?? "utf8").toLowerCase().replace("-", "")];
  return codec ? codec[direction](text) : native.unsupported(`the encoding ${encoding}`);
}
const Bytes = defineTypedArray("Buffer", 8, false);
function Buffer(source, encoding) {
  if (isConcrete(source) && typeof source !== "string") return Bytes(source);
  const bytes = recode(`${source}`, encoding, 0);
  if (isConcrete(bytes)) return Bytes(codesOf(bytes));
  return setPrototypeOf({ toString: (wanted) => recode(bytes, wanted, 1) }, native.unknown("Buffer"));
}
Buffer.prototype = Bytes.prototype;
hide(Buffer, {
  from: Buffer,
  alloc: (length, value) => Bytes(length).fill(value),
  concat: (parts) => Bytes([].concat(...parts)),
  isBuffer: (value) => value instanceof Bytes,
  byteLength: (...given) => Buffer(...given).length,
});
hide(Bytes.prototype, { toString(encoding) { return recode(String.fromCharCode(...this), encoding, 1); } });
lack(Bytes.prototype, "copy equals write readUInt8 readUInt16LE readUInt16BE readUInt32LE readUInt32BE writeUInt8");
class TextEncoder {
  encode(text) { return new Uint8Array(codesOf(native.encodeUtf8(text))); }
}
class TextDecoder {
  #encoding;
  constructor(encoding) { this.#encoding = encoding; }
  decode(bytes) { return Buffer(bytes).toString(this.#encoding); }
}

const decodeField = (text) => native.decodeUtf8(unescape(native.encodeUtf8(text.replaceAll("+", " "))));
class URLSearchParams {
  #query;
  constructor(query = "") {
    const pair = (entry) => entry.map(encodeURIComponent).join("=");
    const isList = isConcrete(query) && isObject(query) && !(query instanceof URLSearchParams);
    this.#query = isList ? (Array.isArray(query) ? query : Object.entries(query)).map(pair).join("&") : `${query}`;
  }
  #find(name) { return new RegExp(`(?:^\\??|&)${encodeURIComponent(name).replace(/[.*()]/g, "\\$&")}=([^&]*)`).exec(this.#query); }
  has(name) { return this.#find(name) !== null; }
  get(name) {
    const found = this.#find(name);
    return found && decodeField(found[1]);
  }
  getAll(name) { return [...this].filter((entry) => entry[0] === name).map((entry) => entry[1]); }
  append(name, value) { this.#query += `${this.#query && "&"}${new URLSearchParams([[name, value]])}`; }
  entries() {
    const fields = this.toString().split("&").filter(Boolean);
    return iteratorOf(fields.map((field) => [decodeField(field.split("=")[0]), decodeField(field.replace(/^[^=]*=?/, ""))]));
  }
  forEach(visit) { for (const [name, value] of this) visit(value, name); }
  toString() { return this.#query.replace(/^\?/, ""); }
  "@@iterator"() { return this.entries(); }
}
lack(URLSearchParams.prototype, "set delete sort keys values");
/** It takes an address apart as it is written, and does not normalise it. */
class URL {
  constructor(address) { this.href = `${address}`; }
  #part(pattern) { return pattern.exec(this.href)?.[1] ?? ""; }
  get protocol() { return this.#part(/^([a-z]+:)/); }
  get origin() { return this.#part(/^([a-z]+:\/\/[^/?#]*)/); }
  get host() { return this.#part(/^[a-z]+:\/\/([^/?#]*)/); }
  get hostname() { return this.#part(/^[a-z]+:\/\/([^/?#:]*)/); }
  get pathname() { return this.#part(/^(?:[a-z]+:\/\/[^/?#]*)?([^?#]*)/); }
  get search() { return this.#part(/^[^?#]*(\?[^#]+)/); }
  get hash() { return this.#part(/(#.+)/); }
  get searchParams() { return new URLSearchParams(this.search); }
  toString() { return this.href; }
}
lack(URL, "createObjectURL revokeObjectURL canParse");

hide(globalThis, { Map, Set, WeakMap: Map, WeakSet: Set, Promise, Buffer, TextEncoder, TextDecoder, URL, URLSearchParams });
