//! The options of a tool, and how the results under their levels are meant to relate.
//!
//! The method is that of Mordahl, Zhang, Soles and Wei, "ECSTATIC: An Extensible Framework for Testing
//! and Debugging Configurable Static Analysis" (2023).

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use fastrand::Rng;

/// In an order, any number and the one below it.
pub const NUMBERS: [&str; 2] = ["i", "i-1"];
/// A range of up to so many is tried whole.
const FEW: usize = 8;

/// How one level relates to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Order {
    /// It has each true result of the other.
    Sound,
    /// It has no false result that the other lacks.
    Precise,
    /// It has the same results.
    Equal,
}

impl Order {
    /// Each with its name, and with what a violation of it is one of.
    pub const ALL: [(Self, &str, &str); 3] = [
        (Self::Sound, "MST", "soundness"),
        (Self::Precise, "MPT", "precision"),
        (Self::Equal, "EQ", "equality"),
    ];

    /// The results of each side that break it. Without a truth, any result may be true, and any false.
    pub fn violations<T: Ord + Clone>(
        self,
        [left, right]: [&BTreeSet<T>; 2],
        truth: Option<&BTreeSet<T>>,
    ) -> [Vec<T>; 2] {
        let may_be =
            |result: &T, is_true| truth.is_none_or(|truth| truth.contains(result) == is_true);
        let only_left = left.difference(right).filter(|result| {
            self == Self::Equal || (self == Self::Precise && may_be(result, false))
        });
        let only_right = right
            .difference(left)
            .filter(|result| self == Self::Equal || (self == Self::Sound && may_be(result, true)));
        [only_left.cloned().collect(), only_right.cloned().collect()]
    }
}

/// An option.
#[derive(Clone, Debug)]
pub struct Setting {
    /// Its name.
    pub name: String,
    /// Its levels, but for [`NUMBERS`]. One may be a number with a meaning of its own.
    pub named: Vec<String>,
    /// What those stand for, if it has them.
    pub range: Option<RangeInclusive<i64>>,
    /// One of its levels.
    pub default: String,
    /// As they are declared.
    pub orders: Vec<(String, Order, String)>,
}

impl Setting {
    fn number(&self, level: &str) -> Option<i64> {
        let is_named = self.named.iter().any(|name| name == level);
        level.parse().ok().filter(|_| !is_named)
    }

    /// What a level is called in the orders.
    pub fn class_of<'a>(&self, level: &'a str) -> &'a str {
        if self.number(level).is_some() || NUMBERS.contains(&level) {
            NUMBERS[0]
        } else {
            level
        }
    }

    /// Those to compare with a present one: all names, and of many numbers the ends and the neighbours.
    pub fn levels_around(&self, present: &str) -> Vec<String> {
        let mut numbers = BTreeSet::new();
        if let Some(range) = &self.range {
            let near = self.number(present).unwrap_or(*range.start());
            numbers.extend([*range.start(), *range.end()]);
            numbers.extend(near.saturating_sub(1)..=near.saturating_add(1));
            if range.clone().nth(FEW).is_none() {
                numbers.extend(range.clone());
            }
            numbers.retain(|number| range.contains(number));
        }
        let numbers = numbers.iter().map(i64::to_string);
        let numbers = numbers.filter(|level| !self.named.contains(level));
        self.named.iter().cloned().chain(numbers).collect()
    }

    /// Small numbers are the likelier, since most limits stop mattering soon.
    pub fn any_level(&self, random: &mut Rng) -> String {
        let choices = self.named.len() + 2 * usize::from(self.range.is_some());
        match (self.named.get(random.usize(..choices)), &self.range) {
            (Some(name), _) => name.clone(),
            (None, None) => self.default.clone(),
            (None, Some(range)) => {
                let width = range.end().abs_diff(*range.start());
                let most = width >> random.u32(..=width.checked_ilog2().unwrap_or(0));
                let offset = random.u64(..=most);
                range.start().saturating_add_unsigned(offset).to_string()
            }
        }
    }

    /// The fewest declared orders that lead from one level to another. `ways` says whether one may be
    /// followed from left to right, and the other way.
    fn distance(&self, from: &str, to: &str, ways: impl Fn(Order) -> [bool; 2]) -> Option<u64> {
        let links = self.orders.iter().flat_map(|(left, order, right)| {
            [(left, right), (right, left)].into_iter().zip(ways(*order))
        });
        let links: Vec<_> = links
            .filter(|(_, is_open)| *is_open)
            .map(|((start, end), _)| (start.as_str(), end.as_str()))
            .collect();
        if let Some((from, to)) = self.number(from).zip(self.number(to)) {
            let [own, below] = NUMBERS;
            let step = if from > to {
                (own, below)
            } else {
                (below, own)
            };
            if links.contains(&step) {
                return Some(from.abs_diff(to));
            }
        }
        let mut reached = BTreeSet::from([self.class_of(from)]);
        (1..=links.len() as u64).find(|_| {
            let onward = links
                .iter()
                .map(|(start, end)| (self.class_of(start), self.class_of(end)));
            let next: Vec<_> = onward
                .filter(|(start, end)| start != end && reached.contains(start))
                .map(|(_, end)| end)
                .collect();
            reached.extend(&next);
            next.contains(&self.class_of(to))
        })
    }

    /// The orders that hold from one level to another, each with whether it is direct. No two of
    /// these, or of those the other way, say the same.
    pub fn relations(&self, left: &str, right: &str, has_truth: bool) -> Vec<(Order, bool)> {
        let holds = |order, from, to| {
            self.distance(from, to, |link| match (order, link) {
                (_, Order::Equal) => [true, true],
                // A gain in precision must cost no true result, and a gain in soundness drops no
                // false one.
                (Order::Sound, Order::Precise) => [has_truth, true],
                (Order::Precise, Order::Sound) => [false, has_truth],
                _ => [order == link, false],
            })
        };
        let is_declared =
            |order, from, to| self.distance(from, to, |link| [link == order, false]) == Some(1);
        let relation = |order| holds(order, left, right).map(|distance| (order, distance == 1));
        if let Some(equality) = relation(Order::Equal) {
            return Vec::from_iter((left < right).then_some(equality));
        }
        let mut all = Vec::new();
        // Without a truth, being as sound as a level is the same as that level's being as precise.
        let is_also_precise = holds(Order::Precise, right, left).is_some();
        if has_truth || is_declared(Order::Sound, left, right) || !is_also_precise {
            all.extend(relation(Order::Sound));
        }
        if has_truth || !is_declared(Order::Sound, right, left) {
            all.extend(relation(Order::Precise));
        }
        all
    }

    /// A declared order that others of its kind lead back from.
    pub fn contradiction(&self) -> Option<&(String, Order, String)> {
        self.orders.iter().find(|(left, order, right)| {
            let leads_back = if self.class_of(left) == self.class_of(right) {
                self.orders.contains(&(right.clone(), *order, left.clone()))
            } else {
                self.distance(right, left, |link| [link == *order, false])
                    .is_some()
            };
            left == right || (*order != Order::Equal && leads_back)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn setting(orders: &str) -> Setting {
        let order = |text: &str| {
            let words: Vec<_> = text.split(' ').collect();
            let known = Order::ALL.iter().find(|known| known.1 == words[1]);
            (words[0].into(), known.unwrap().0, words[2].into())
        };
        Setting {
            name: String::new(),
            named: ["a", "b", "c", "-1"].map(String::from).into(),
            range: Some(-1..=100),
            default: "a".into(),
            orders: orders.split(", ").map(order).collect(),
        }
    }

    /// A star marks what is transitive.
    fn relations(orders: &str, levels: &[&str], has_truth: bool) -> String {
        let (setting, mut all) = (setting(orders), Vec::new());
        for left in levels {
            for right in levels.iter().filter(|right| *right != left) {
                for (order, is_direct) in setting.relations(left, right, has_truth) {
                    let name = Order::ALL[order as usize].1;
                    let star = if is_direct { "" } else { "*" };
                    all.push(format!("{left} {name} {right}{star}"));
                }
            }
        }
        all.join(", ")
    }

    #[test]
    fn orders_follow_from_others() {
        for (orders, has_truth, expected) in [
            ("a MST b, c MPT b", false, "a MST b, a MST c*, c MPT b"),
            ("a MST b, b MPT a", false, "a MST b"),
            ("b EQ a, b MPT c", false, "a EQ b, a MPT c*, b MPT c"),
            ("a MPT b", true, "a MST b, a MPT b, b MST a"),
            ("a MST b", true, "a MST b, b MPT a"),
            (
                "a MST b, c MPT b",
                true,
                "a MST b, a MST c*, b MPT a, b MST c, c MPT a*, c MST b, c MPT b",
            ),
        ] {
            assert_eq!(relations(orders, &["a", "b", "c"], has_truth), expected);
        }
        assert_eq!(
            relations("-1 MST i, i MST i-1", &["-1", "3", "4", "9"], false),
            "-1 MST 3, -1 MST 4, -1 MST 9, 4 MST 3, 9 MST 3*, 9 MST 4*"
        );
        assert_eq!(
            relations("i MST i-1", &["3", "4", "9"], true),
            "3 MPT 4, 3 MPT 9*, 4 MST 3, 4 MPT 9*, 9 MST 3*, 9 MST 4*"
        );
    }

    #[test]
    fn only_a_circle_is_a_contradiction() {
        for orders in [
            "a MST a",
            "a MPT b, b MPT c, c MPT a",
            "i MST i-1, i-1 MST i",
            "a MST i, i-1 MST a",
        ] {
            assert!(setting(orders).contradiction().is_some(), "{orders}");
        }
        for orders in [
            "a MST b, b MPT a, a MPT c, a MST c",
            "a EQ b, b EQ a",
            "-1 MST i, i MST i-1",
            "i-1 MPT i",
        ] {
            assert_eq!(setting(orders).contradiction(), None);
        }
    }

    #[test]
    fn a_truth_tells_which_results_count() {
        let [left, right, truth] = [[1, 2], [3, 4], [1, 3]].map(BTreeSet::from);
        let violations =
            |truth| Order::ALL.map(|(order, ..)| order.violations([&left, &right], truth).concat());
        assert_eq!(violations(None), [vec![3, 4], vec![1, 2], vec![1, 2, 3, 4]]);
        let with_truth = violations(Some(&truth));
        assert_eq!(with_truth, [vec![3], vec![2], vec![1, 2, 3, 4]]);
    }

    #[test]
    fn numbers_stay_in_their_range() {
        let (setting, mut random) = (setting("i MST i-1"), Rng::with_seed(1));
        assert_eq!(setting.levels_around("100")[3..], ["-1", "99", "100"]);
        let mut numbers = (0..500).filter_map(|_| setting.any_level(&mut random).parse().ok());
        assert!(numbers.all(|number: i64| (-1..=100).contains(&number)));
    }
}
