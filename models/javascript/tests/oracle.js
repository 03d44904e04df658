// Generates programs, and says what they write when Node.js runs them. Each line of output is a JSON object.
//
//   node oracle.js concrete SEED COUNT   programs without inputs, each with all that it has written
//   node oracle.js guarded SEED COUNT    programs with a sink behind conditions that some input meets
//   node oracle.js run                   runs the {source, inputs} on each line of standard input
/* global require, process */
"use strict";

const vm = require("vm");

let state = Number(process.argv[3] ?? 1);
function below(limit) {
  state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
  return Math.floor((state / 2 ** 32) * limit);
}
const pick = (items) => items[below(items.length)];
const lines = (text) => text.trim().split(/\s*\n\s*| {2,}/);

// A rule is a list of templates, in which <NAME> stands for anything that the rule NAME gives.
// The rule that ends in an underscore is used once a program is deep enough.
const RULES = {
  number_: lines(`0  1  2  3  5  7  10  255  (-1)  (-2)  0.5  (-2.5)  1e21  1e-7  0.1  2147483648  4294967297  NaN  Infinity  (-0)  n  n`),
  small_: lines("0  1  2  3  4  (-1)  (-2)  1.5  undefined  NaN  '1'  null"),
  text_: lines(String.raw`""  "a"  "abc"  "a,b,,c"  " 12 "  "0x1f"  "1e3"  "-7.5px"  "Hello World"  "aXbxc"  "%41%u0042%"
    "é\u20ac"  "\ud83d\ude00x"  "a\nb"  "$&"  "[$1|$$]"  "aaa"  "YWJj"  "a=1&b=2"  s  s`),
  list_: lines(`[]  [1,2,3]  ["b","a","c"]  [3,"10",2]  [[1],[2,[3]]]  [null,undefined,0]  [1,,3]  l.slice()`),
  any_: lines("<number_>  <number_>  <text_>  <text_>  true  false  null  undefined  <list_>  ({})  v  v  o.a"),
  pattern_: lines(String.raw`/a/  /a/g  /[a-c]+/gi  /(\w)(\w)/  /(\d+)|(x)/g  /^\s+|\s+$/g  /,/  /(,)/  /(?:)/g  /b*/g  /\b./g
    /(a)\1/  /a(?=b)/g  /(?<!a)[bc]/g  /^./gm  /.+?/  /(a|ab)(c|bc)?/  /[^\W\d]{2,3}/  /(?<X>a).*/s  /./gu  /(?:(a)|b)*/  /\p{Lu}/u`),
  operator_: lines("+  +  +  -  *  /  %  &  |  ^  <<  >>  >>>  ==  !=  ===  !==  <  <=  >  >=  &&  ||  ??"),
  callback_: lines("(x => x)  ((x, i) => x + i)  (x => x > 1)  (function (x, i) { return i % 2; })  String  (x => [x, x])"),
  number: lines(`<number_>  (<any> - <any>)  (+<any>)  (- <any>)  (~<any>)  (<any> >>> <small_>)  (<number_> ** 2)  Number(<any>)
    parseInt(<any>)  parseInt(<text>, 16)  parseInt(<text>, 36)  parseFloat(<any>)  <text>.length  <list>.length
    <text>.indexOf(<text>)  <text>.indexOf(<text_>, <small_>)  <text>.lastIndexOf(<text_>, <small_>)  <text>.charCodeAt(<small_>)
    <text>.search(<pattern_>)  <list>.indexOf(<any_>, <small_>)  <list>.lastIndexOf(<any_>)  <list>.findIndex(<callback_>)
    Math.floor(<any>)  Math.ceil(<any>)  Math.round(<number>)  Math.trunc(<number>)  Math.abs(<any>)  Math.sign(<any>)
    Math.max(<any>, <any>)  Math.min(<number>, <number>)  Math.sqrt(<number>)  Math.imul(<number>, <number>)  (n++)  (--n)
    l.push(<any_>)  l.unshift(<any_>)  new Uint8Array([<number>])[0]  new Int16Array([<number>])[0]`),
  text: lines(`<text_>  (<text> + <any>)  (<any> + <text>)  String(<any>)  \`<\${<any>}>\`  (typeof <any>)  <text>.charAt(<small_>)
    <text>.slice(<small_>, <small_>)  <text>.substring(<small_>, <small_>)  <text>.substr(<small_>, <small_>)  <text>.slice(<small_>)
    <text>.toUpperCase()  <text>.toLowerCase()  <text>.trim()  <text>.trimStart()  <text>.trimEnd()  <text>.repeat(<small_>)
    <text>.padStart(5, <text_>)  <text>.padEnd(<small_>)  <text>.concat(<any>)  <text>.replace(<text_>, <text_>)
    <text>.replaceAll(<text_>, <text_>)  <text>.replace(<pattern_>, <text_>)  <text>.replace(<pattern_>, (m, g) => "(" + m + g + ")")
    <list>.join(<text_>)  <list>.toString()  String.fromCharCode(<number>, 65)  escape(<text>)  unescape(<text>)
    encodeURIComponent(<text>)  encodeURI(<text>)  decodeURIComponent(<text>)  decodeURI(escape(<text>))  btoa(<text>)  atob(<text_>)
    (<number>).toString(2)  (<number>).toString(16)  (<number> % 1e9).toString(36)  (<number>).toFixed(<small_>)  String(JSON.stringify(<any>))
    JSON.stringify([<any>, {k: <any>}], null, 1)  String(<pattern_>)  Object.prototype.toString.call(<any>)
    Buffer.from(<text>).toString("base64")  Buffer.from(<text>).toString("hex")  Buffer.from(btoa(escape(<text>)), "base64").toString()`),
  list: lines(`<list_>  [<any>, <any>]  [...<list>, <any>]  [...<text>]  <text>.split(<text_>)  <text>.split(<pattern_>)  <text>.split("", 2)
    (<text>.match(<pattern_>) || [])  (<pattern_>.exec(<text>) ?? [])  <list>.slice(<small_>, <small_>)  <list>.concat(<any>)  <list>.reverse()
    <list>.map(<callback_>)  <list>.filter(<callback_>)  <list>.flat()  <list>.flatMap(<callback_>)  <list>.sort()  <list>.fill(<any_>, <small_>)
    <list>.splice(<small_>, <small_>)  l.splice(<small_>, <small_>, <any_>)  Object.keys(o)  Object.entries({b: <any>, 2: 1, 1: <any>})
    Array.from(<text>)  [...new Set(<list>)]  [...new Map([[<any_>, 1], [<any_>, 2]])]  Array(3)  [...<text>.matchAll(/\\w(.)?/g)]`),
  any: lines(`<number>  <number>  <text>  <text>  <list>  <any_>  (<any> <operator_> <any>)  (<any> <operator_> <any>)  (<any> <operator_> <any>)
    (!<any>)  (<any> ? <any> : <any>)  (<any>, <any>)  <text>[<small_>]  <list>[<small_>]  <text>.at(<small_>)  <list>.at(<small_>)  <any>?.length
    <text>.includes(<text_>)  <text>.startsWith(<text_>, <small_>)  <text>.endsWith(<text_>, <small_>)  <pattern_>.test(<any>)  <text>.codePointAt(<small_>)
    <list>.includes(<any_>)  <list>.some(<callback_>)  <list>.every(<callback_>)  <list>.find(<callback_>)  <list>.reduce((a, x) => a + x)
    <list>.reduceRight((a, x) => a + x, <any_>)  l.pop()  l.shift()  isNaN(<any>)  Array.isArray(<any>)  (<any> instanceof Array)  (<text_> in o)
    (v = <any>)  (v += <any_>)  (v ||= <any>)  (o[<any_>] = <any_>)  (delete o[<any_>])  f(<any>, <any>)  f.call(o, <any>)  f.apply(null, <list>)
    f.bind(o, <any>)(<any>)  counter()  new C(<any>).twice  new D(<any>).name()  ({valueOf() { return <number_>; }, toString() { return <text_>; }} + <any>)
    JSON.parse(<text>)  JSON.parse(JSON.stringify([<any>]))  eval("v + " + JSON.stringify(<text_>))  Function("a", "return a + 1")(<any>)
    (({a = 1, ...r}) => [a, r])({b: <any>})  (([a, , b = 2, ...r]) => [a, b, r])(<list>)  (function () { return arguments.length; })(...<list>)`),
  statement_: lines("out(<any>);  out(<any>);  out(<any>);  out(<text>);  s = <text>.slice(0, 20);  n = <number>;  v = <any>;"),
  statement: lines(`<statement_>  <statement_>  <statement_>  if (<any>) { <statement> } else { <statement> }
    for (let i = 0; i < 3; i++) { if (i == <small_>) continue; out(i); <statement> }
    { let i = 0; do { if (<any>) break; <statement> } while (++i < 2); }
    for (const x of <list>.slice(0, 3)) { out(x); <statement> }
    for (var k in <list>) out(k);
    switch (<any_>) { case 1: out("one"); case "a": <statement> break; default: out("other"); case null: out("null"); }
    try { <statement> if (<any>) throw <any_>; } catch (e) { out(e?.name ?? e); } finally { out("end"); }
    (() => { rows: for (var i = 0; i < 2; i++) for (var j = 0; j < 2; j++) { if (<any>) continue rows; out(i + "" + j); } })();
    { const all = []; for (let i = 0; i < 2; i++) all.push(() => i + <any_>); out(all.map(g => g())); }
    { let v = <any_>; <statement> }
    (function () { out(typeof g, w); var w = 1; function g() {} <statement> })();
    out((() => { try { return <any>; } finally { <statement_> } })());
    { let a = 0; with (o) { out(a); } }
    [n, v] = [<number>, n];`),

  // Conditions on the inputs `location.hash` and `x`.
  part_: lines(`"a"  "b"  "="  "-"  "ab"  "1"  "&"`),
  edited_: lines("location.hash.slice(1)  location.hash"),
  edited: lines(`<edited_>  <edited>.substring(1, 3)  <edited>.substr(2)  <edited>.slice(-2)  <edited>.slice(0, -1)  <edited>.toUpperCase()
    <edited>.trim()  <edited>.replace(<part_>, "_")  <edited>.replace(/[ab]/g, "")  (<edited>.split(<part_>)[1] || "")  (<edited> + <part_>)
    <edited>.charAt(1)  encodeURIComponent(<edited>)  btoa(<edited>)  (/\\d+/.exec(<edited>) || [""])[0]  (<edited_> + x)`),
  asked: lines(`<edited>  <edited>  <edited>.length  <edited>.indexOf(<part_>)  <edited>.includes(<part_>)  <edited>.startsWith(<part_>)
    <edited>.split(<part_>).length  /^[a-z]+\\d/.test(<edited>)  (<edited>.charCodeAt(0) ^ 21)  (parseInt(<edited>) > 5)  (<edited> < "b")
    <edited>.search(/\\d/)  (x * 3 + 7)  (x % 7)  (x >> 2)  Math.floor(x / 10)  (x > 50.5)  (x - <edited>.length)`),
};

function expand(name, depth) {
  const rule = (depth > 0 && RULES[name]) || RULES[name + "_"] || RULES[name];
  return pick(rule).replace(/<([a-z]+_?)>/g, (_, inner) => expand(inner, depth - 1));
}

const START = `var count = 0, n = 1, s = "s", v, l = [1], o = {a: 1};
function show(x) { return Array.isArray(x) ? "[" + Array.from(x, show) + "]" : typeof x + ":" + (Object.is(x, -0) ? "-0" : x); }
function out(...all) { document.write(count++ + " " + escape(show(all))); }
function f(a, b = 2) { return this === o ? [a, b] : a + b; }
var counter = (function () { var own = 0; return () => own++; })();
class C { k = 2; constructor(x) { this.x = x; } get twice() { return this.x * this.k; } name() { return "C" + this.x; } }
class D extends C { name() { return super.name() + "D"; } }
`;

function run(source, inputs = {}) {
  const texts = [];
  const world = { document: { write: (text) => texts.push(text) }, location: { hash: inputs["location.hash"] ?? "#x" } };
  const result = vm.runInNewContext(source, { ...world, x: inputs.x ?? 0, atob, btoa, Buffer: require("buffer").Buffer });
  return { texts, result };
}

function concrete() {
  const guarded = () => `try { ${expand("statement", 4)} } catch (e) { out(e.name); }`;
  const source = START + Array.from({ length: 12 }, guarded).join("\n");
  return { source, texts: run(source).texts };
}

function guarded() {
  const hash = "#" + Array.from({ length: 2 + below(7) }, () => pick([..."aabb12=-&Z "])).join("");
  const inputs = { "location.hash": hash, x: below(200) };
  const condition = (asked) => `${asked} === ${JSON.stringify(run(asked, inputs).result)}`;
  const conditions = Array.from({ length: 1 + below(3) }, () => condition(expand("asked", 3)));
  const source = `x -= 0; if (${conditions.join(" && ")}) document.write("<" + ${expand("edited", 2)});`;
  return run(source, inputs).texts.length ? { source, inputs } : guarded();
}

if (process.argv[2] === "run") {
  for (const line of require("fs").readFileSync(0, "utf8").split("\n").filter(Boolean)) {
    const { source, inputs } = JSON.parse(line);
    console.log(JSON.stringify({ texts: run(source, inputs).texts }));
  }
} else {
  const generate = { concrete, guarded }[process.argv[2]];
  for (let count = 0; count < Number(process.argv[4]); count++) console.log(JSON.stringify(generate()));
}
