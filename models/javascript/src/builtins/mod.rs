//! JavaScript's standard library.
//!
//! What needs the machine's insides, speed, or a term of its own is native, with one file for each family.
//! The rest is written in `library.js`, and so works on symbolic values like any other code.

mod array;
mod codec;
mod global;
mod math;
mod object;
mod regexp;
mod string;
mod symbolic_string;

use std::rc::Rc;

use crate::machine::{Machine, Result};
use crate::syntax::tree::Script;
use crate::syntax::{self, Origin, intern};
use crate::value::{Class, Family, Key, Property, Value, nth};

/// Where each native function is found. `native` is an object that only the library sees.
const NATIVES: [(&str, Family, &str); 23] = [
    (
        "",
        Family::Global,
        "eval Function require setTimeout setInterval setImmediate clearTimeout clearInterval",
    ),
    ("", Family::Number, "Number Boolean parseInt parseFloat"),
    (
        "",
        Family::Codec,
        "escape unescape encodeURI encodeURIComponent decodeURI decodeURIComponent atob btoa",
    ),
    ("", Family::Object, "Object"),
    ("", Family::Array, "Array"),
    ("", Family::String, "String"),
    ("", Family::RegExp, "RegExp"),
    (
        "native",
        Family::Global,
        "defer runNextTask run attempt isConcrete isText identity hide share unsupported",
    ),
    (
        "native",
        Family::Global,
        "unknown makeTyped parseJson sourceOf flagsOf",
    ),
    ("native", Family::Codec, "quote encodeUtf8 decodeUtf8"),
    (
        "Math",
        Family::Math,
        "abs acos acosh asin asinh atan atan2 atanh cbrt ceil clz32 cos cosh exp expm1 floor",
    ),
    (
        "Math",
        Family::Math,
        "log log10 log1p log2 max min pow random round sign sin sinh sqrt tan tanh trunc",
    ),
    (
        "Object",
        Family::Object,
        "keys getOwnPropertyNames getOwnPropertyDescriptor defineProperty assign freeze",
    ),
    (
        "Object",
        Family::Object,
        "isFrozen getPrototypeOf setPrototypeOf",
    ),
    ("Array", Family::Array, "isArray"),
    ("String", Family::String, "fromCharCode"),
    (
        "Object.",
        Family::Object,
        "hasOwnProperty isPrototypeOf toString valueOf",
    ),
    ("Function.", Family::Global, "call apply toString"),
    (
        "Array.",
        Family::Array,
        "push pop shift unshift slice splice concat join reverse",
    ),
    ("String.", Family::String, string::METHODS),
    ("Number.", Family::Number, "toString toFixed valueOf"),
    ("Boolean.", Family::Number, "toString valueOf"),
    ("RegExp.", Family::RegExp, "exec test"),
];

/// The library, as a script whose value is a function of `native`.
pub fn library() -> Option<Rc<Script>> {
    syntax::parse(
        concat!("(function (native) {", include_str!("library.js"), "})"),
        Origin::Library,
    )
    .ok()
}

impl Machine<'_> {
    pub fn install_builtins(&mut self) -> Result<()> {
        let (global, scope) = (self.global.clone(), self.scope.clone());
        self.prototypes.object = self.create(Class::Plain, Value::Null);
        self.set_prototype(&global, self.prototypes.object.clone())?;
        let prototypes = [(); 6].map(|()| self.new_object());
        // The prototype of functions is a function too, which does nothing.
        if let Value::Object(index) = prototypes[0] {
            self.objects[index].class = Class::Native(Family::Global, "");
        }
        let all = &mut self.prototypes;
        [
            all.function,
            all.array,
            all.string,
            all.number,
            all.boolean,
            all.regexp,
        ] = prototypes.clone();
        let named = ["Function", "Array", "String", "Number", "Boolean", "RegExp"]
            .into_iter()
            .zip(prototypes);
        let named: Vec<_> = named
            .chain([("Object", self.prototypes.object.clone())])
            .collect();
        let (native, math) = (self.new_object(), self.new_object());
        let constants = [
            ("undefined", Value::Undefined),
            ("NaN", Value::Number(f64::NAN)),
            ("Infinity", Value::Number(f64::INFINITY)),
        ];
        for (name, value) in constants
            .into_iter()
            .chain([("Math", math), ("globalThis", global.clone())])
        {
            self.define(&global, name.into(), Property::hidden(value));
        }
        for (place, family, names) in NATIVES {
            let holder = match (
                place,
                named
                    .iter()
                    .find(|(name, _)| place.strip_suffix('.') == Some(name)),
            ) {
                (_, Some((_, prototype))) => prototype.clone(),
                ("", _) => global.clone(),
                ("native", _) => native.clone(),
                _ => self.get(&global, &place.into())?,
            };
            for name in names.split_whitespace() {
                let function = self.create(
                    Class::Native(family, name),
                    self.prototypes.function.clone(),
                );
                self.define(&holder, name.into(), Property::hidden(function));
            }
        }
        for (name, prototype) in named {
            let constructor = self.get(&global, &Key::from(name))?;
            self.define(
                &prototype,
                "constructor".into(),
                Property::hidden(constructor.clone()),
            );
            self.define(
                &constructor,
                "prototype".into(),
                Property::hidden(prototype),
            );
        }
        scope.declare(&intern("this"), global);
        let library = self.run_script(&self.shared.library.clone(), &scope)?;
        self.call(&library, &Value::Undefined, &[native]).map(drop)
    }

    pub fn call_native(
        &mut self,
        family: Family,
        name: &str,
        this: &Value,
        arguments: &[Value],
    ) -> Result {
        crate::meter::work(4 + arguments.len() / 4);
        match family {
            Family::Array => self.array_function(name, this, arguments),
            Family::Codec => self.codec_function(name, nth(arguments, 0)),
            Family::Global => self.global_function(name, this, arguments),
            Family::Math => self.math_function(name, arguments),
            Family::Number => self.number_function(name, this, arguments),
            Family::Object => self.object_function(name, this, arguments),
            Family::RegExp => self.regexp_function(name, this, arguments),
            Family::String => self.string_function(name, this, arguments),
        }
    }
}
