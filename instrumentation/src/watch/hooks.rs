//! What a call of one of `CmpLog`'s hooks compares, which its third argument, the attribute, says.
//!
//! The operands are read at the call, and never from `CmpLog`'s map. So the layout of that, which
//! differs from version to version and keeps only four bits of the attribute in a header, does not matter.

use crate::observation::{Meaning, Order};

/// What the attributes of one file stand for. In both, 1 is equal, 2 is greater and 4 is less.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// That of AFL++ 4.21 and others: 8 is added for reals, and signs are not told.
    Flags,
    /// LLVM's `CmpInst::Predicate`, in later versions: 0 to 15 are for reals, where 8 is added if a
    /// NaN makes it true, and 32 to 41 are for integers.
    Predicates,
}

impl Encoding {
    /// A build does not tell its version, but nearly any has an attribute that flags cannot make.
    pub fn of(mut attributes: impl Iterator<Item = u8>) -> Self {
        if attributes.any(|one| matches!(one, 6 | 7 | 14 | 15 | 32..=41)) {
            Self::Predicates
        } else {
            Self::Flags
        }
    }

    /// Returns nothing for a test that has no order, such as whether a real is a NaN.
    pub fn meaning(self, attribute: Option<u8>) -> Option<Meaning> {
        // A comparison and its negation are the same branch.
        let order = |flags: u8| match flags & 7 {
            3 | 4 => Order::Less,
            2 | 5 => Order::AtMost,
            _ => Order::Equal,
        };
        Some(match (self, attribute) {
            (Self::Flags, Some(flags @ 0..8)) => Meaning::Integers(order(flags), true),
            (Self::Predicates, Some(0 | 7 | 8 | 15)) => return None,
            (_, Some(flags @ 0..16)) => Meaning::Reals(order(flags)),
            // Greater, at least, less and at most: first without a sign, and then with one.
            (_, Some(predicate @ 34..=41)) => {
                Meaning::Integers(order(2 + (predicate - 34) % 4), predicate >= 38)
            }
            _ => Meaning::Integers(Order::Equal, true),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;
    use std::process::Command;

    use Meaning::{Integers, Reals};
    use Order::{AtMost, Equal, Less};

    use super::*;
    use crate::watch::sites;

    /// Builds a program that calls a hook with each attribute, and checks what is read from it.
    fn check(calls: &[(u8, Option<Meaning>)]) {
        let mut source = String::from(
            "void *volatile __afl_cmp_map;\n\
             __attribute__((noipa)) void __cmplog_ins_hook4(int a, int b, char c) { __afl_cmp_map; }\n\
             int main(int count) {\n",
        );
        for (attribute, _) in calls {
            writeln!(source, "__cmplog_ins_hook4(count, 7, {attribute});").unwrap();
        }
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.c"), source + "}").unwrap();
        for level in ["-O0", "-O2"] {
            let mut gcc = Command::new("gcc");
            gcc.args([level, "a.c"]).current_dir(&folder);
            assert!(gcc.status().unwrap().success());
            let program = std::fs::read(folder.path().join("a.out")).unwrap();
            let points = sites::checks(&program).unwrap();
            let is_call = |point: &&sites::Watchpoint| point.original == 0xe8;
            let read = points.all.iter().filter(is_call).map(|point| point.meaning);
            let expected = calls.iter().filter_map(|(_, meaning)| *meaning);
            assert_eq!(read.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
            assert!(points.cmplog_pointer.is_some());
        }
    }

    #[test]
    fn the_flags_of_older_versions_are_read() {
        let orders = [Equal, Equal, AtMost, Less, Less, AtMost];
        let integers = (0..).zip(orders.map(|order| Some(Integers(order, true))));
        let reals = (8..).zip(orders.map(|order| Some(Reals(order))));
        check(&integers.chain(reals).collect::<Vec<_>>());
    }

    #[test]
    fn the_predicates_of_newer_versions_are_read() {
        let reals = [Equal, AtMost, Less, Less, AtMost, Equal].map(|order| Some(Reals(order)));
        let mut calls = vec![(0, None), (7, None), (8, None), (15, None)];
        calls.extend((1..).zip(reals).chain((9..).zip(reals)));
        calls.extend([32, 33].map(|predicate| (predicate, Some(Integers(Equal, true)))));
        for (first, is_signed) in [(34, false), (38, true)] {
            let orders = [AtMost, Less, Less, AtMost];
            calls.extend((first..).zip(orders.map(|order| Some(Integers(order, is_signed)))));
        }
        check(&calls);
        check(&[(4, Some(Reals(Less))), (32, Some(Integers(Equal, true)))]);
    }
}
