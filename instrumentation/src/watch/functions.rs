//! The functions whose arguments are worth logging, and where they take those.

use pixelfuzz_protocol::watch::{Operand, Word, shape};

use crate::arch::argument;
use crate::observation::{Meaning, Notation, Relation, Sink};

/// The word at this offset in what an argument points to.
fn field(number: usize, displacement: i32) -> Word {
    Word {
        displacement,
        is_loaded: 1,
        ..argument(number, 8)
    }
}

fn operand(shape: u8, value: Word, length: Word) -> Operand {
    Operand {
        shape,
        value,
        length,
    }
}

const ENDLESS: Word = Word {
    displacement: -1,
    base: 0,
    index: 0,
    scale: 0,
    shift: 0,
    width: 8,
    is_loaded: 0,
};

fn number(at: usize, width: u8) -> Operand {
    operand(shape::NUMBER, argument(at, width), Word::default())
}

fn string(at: usize) -> Operand {
    operand(shape::STRING, argument(at, 8), ENDLESS)
}

/// A text whose length is another argument. Qt 5 passes that as an `int`.
fn counted(shape: u8, at: usize, length: usize) -> Operand {
    operand(shape, argument(at, 8), argument(length, 4))
}

fn q_string(at: usize, is_qt_6: bool) -> Operand {
    if is_qt_6 {
        operand(shape::WIDE, field(at, 8), field(at, 16))
    } else {
        operand(shape::QT_5, field(at, 0), Word::default())
    }
}

/// What a call from the application's own code compares or parses, by the name of the function.
pub fn called(name: &str, is_qt_6: bool) -> Option<(Meaning, [Operand; 2])> {
    use Meaning::{Hook, ParseInteger, Reading, Scan, Texts};
    use Relation::{Equal, Extended, Part, Perl, Prefix, Suffix};
    let (strings, none) = ([string(0), string(1)], Operand::default());
    let both = |shape| [counted(shape, 0, 2), counted(shape, 1, 2)];
    let std_string = |at| operand(shape::BYTES, field(at, 0), field(at, 8));
    let compiled = operand(shape::REGEX, argument(0, 8), Word::default());
    let prefixes = ["__isoc23_", "__isoc99_", "g_ascii_"];
    let bare = prefixes.iter().find_map(|start| name.strip_prefix(start));
    let name = bare.unwrap_or(name);
    Some(match name {
        "strcmp" | "strcoll" | "g_strcmp0" | "g_str_equal" | "g_utf8_collate" | "xmlStrcmp"
        | "xmlStrEqual" => (Texts(Equal, false), strings),
        "strcasecmp" => (Texts(Equal, true), strings),
        "strncmp" => (Texts(Prefix, false), both(shape::STRING)),
        "strncasecmp" => (Texts(Prefix, true), both(shape::STRING)),
        "memcmp" | "bcmp" => (Texts(Prefix, false), both(shape::BYTES)),
        "g_str_has_prefix" => (Texts(Prefix, false), strings),
        "g_str_has_suffix" => (Texts(Suffix, false), strings),
        "strstr" | "g_strrstr" => (Texts(Part, false), strings),
        "memmem" => (
            Texts(Part, false),
            [counted(shape::BYTES, 0, 1), counted(shape::BYTES, 2, 3)],
        ),
        "strcasestr" => (Texts(Part, true), strings),
        "regexec" => (Texts(Extended, false), [string(1), compiled]),
        // A `GRegex` begins with its count of references and its pattern.
        "g_regex_match" | "g_regex_match_full" | "g_regex_match_all" => (
            Texts(Perl, false),
            [string(1), operand(shape::STRING, field(0, 8), ENDLESS)],
        ),
        "g_regex_match_simple" => (Texts(Perl, false), [string(1), string(0)]),
        "atoi" | "atol" | "atoll" => (Reading(Notation::Decimal), [string(0), none]),
        "strtol" | "strtoul" | "strtoll" | "strtoull" | "strtoimax" | "strtoumax" => {
            (ParseInteger, [string(0), number(2, 4)])
        }
        "atof" | "strtod" | "strtof" | "strtold" | "g_strtod" => {
            (Reading(Notation::Real), [string(0), none])
        }
        "sscanf" => (Scan, strings),
        "__cmplog_ins_hook1" | "__cmplog_ins_hook2" | "__cmplog_ins_hook4"
        | "__cmplog_ins_hook8" => {
            let width = name.bytes().last()? - b'0';
            (Hook, [number(0, width), number(1, width)])
        }
        _ => match name
            .strip_prefix("_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE7compare")
        {
            Some("EPKc") => (Texts(Equal, false), [std_string(0), string(1)]),
            Some("ERKS4_") => (Texts(Equal, false), [std_string(0), std_string(1)]),
            _ => of_qt(name, is_qt_6)?,
        },
    })
}

/// A view or a `QLatin1String` takes two arguments: its length, and then its characters.
fn of_qt(name: &str, is_qt_6: bool) -> Option<(Meaning, [Operand; 2])> {
    let name = name.strip_suffix("N2Qt15CaseSensitivityE").unwrap_or(name);
    let (this, other) = (q_string(0, is_qt_6), q_string(1, is_qt_6));
    let latin = |at| counted(shape::STRING, at + 1, at);
    let view = |at| counted(shape::WIDE, at + 1, at);
    let (relation, operands) = match name {
        "_ZeqRK7QStringS1_" | "_ZNK7QString7compareERKS_" => (Relation::Equal, [this, other]),
        "_ZNK7QStringeqE13QLatin1String" | "_ZNK7QString7compareE13QLatin1String" => {
            (Relation::Equal, [this, latin(1)])
        }
        "_ZN7QString14compare_helperEPK5QChariPKci"
        | "_ZN7QString14compare_helperEPK5QCharxPKcx" => (
            Relation::Equal,
            [counted(shape::WIDE, 0, 1), counted(shape::STRING, 2, 3)],
        ),
        "_ZN9QtPrivate12equalStringsE11QStringViewS0_"
        | "_ZN9QtPrivate14compareStringsE11QStringViewS0_" => (Relation::Equal, [view(0), view(2)]),
        "_ZN9QtPrivate12equalStringsE11QStringView13QLatin1String"
        | "_ZN9QtPrivate14compareStringsE11QStringView13QLatin1String" => {
            (Relation::Equal, [view(0), latin(2)])
        }
        "_ZNK7QString10startsWithERKS_" => (Relation::Prefix, [this, other]),
        "_ZNK7QString10startsWithE13QLatin1String" => (Relation::Prefix, [this, latin(1)]),
        "_ZNK7QString8endsWithERKS_" => (Relation::Suffix, [this, other]),
        "_ZNK7QString8endsWithE13QLatin1String" => (Relation::Suffix, [this, latin(1)]),
        "_ZNK7QString7indexOfERKS_i" | "_ZNK7QString7indexOfERKS_x" => {
            (Relation::Part, [this, other])
        }
        "_ZNK7QString5toIntEPbi"
        | "_ZNK7QString6toUIntEPbi"
        | "_ZNK7QString6toLongEPbi"
        | "_ZNK7QString10toLongLongEPbi"
        | "_ZNK7QString11toULongLongEPbi" => {
            return Some((Meaning::ParseInteger, [this, number(2, 4)]));
        }
        "_ZN7QString17toIntegral_helperE11QStringViewPbi"
        | "_ZN7QString17toIntegral_helperE11QStringViewPbj" => {
            return Some((Meaning::ParseInteger, [view(0), number(3, 4)]));
        }
        "_ZNK7QString8toDoubleEPb" | "_ZNK7QString7toFloatEPb" => {
            return Some((Meaning::Reading(Notation::Real), [this, Operand::default()]));
        }
        _ => return None,
    };
    Some((Meaning::Texts(relation, false), operands))
}

/// The sink that a function is, and where it takes its statement. It is watched at its first instruction.
pub fn entered(name: &str, is_qt_6: bool) -> Option<(Meaning, [Operand; 2])> {
    let (sink, statement) = match name {
        "sqlite3_prepare" | "sqlite3_prepare_v2" | "sqlite3_prepare_v3" => {
            (Sink::Sql, counted(shape::STRING, 1, 2))
        }
        "sqlite3_exec" | "PQexec" | "PQsendQuery" | "mysql_query" | "mysql_real_query" => {
            (Sink::Sql, string(1))
        }
        "sqlite3_prepare16" | "sqlite3_prepare16_v2" | "sqlite3_prepare16_v3" => {
            (Sink::Sql, operand(shape::WIDE, argument(1, 8), ENDLESS))
        }
        "g_markup_parse_context_parse" => (Sink::Markup, counted(shape::STRING, 1, 2)),
        "_ZN13QTextDocument7setHtmlERK7QString"
        | "_ZN21QTextDocumentFragment8fromHtmlERK7QStringPK13QTextDocument" => {
            (Sink::Markup, q_string(1, is_qt_6))
        }
        _ => (Sink::Format, string(place_of_format(name)?)),
    };
    Some((Meaning::Sink(sink), [statement, Operand::default()]))
}

/// Which argument is the format, in the C library's functions and their fortified twins.
fn place_of_format(name: &str) -> Option<usize> {
    let internal = name.strip_prefix("__");
    let fortified = internal.and_then(|rest| rest.strip_suffix("_chk"));
    let plain = fortified.unwrap_or(name);
    let (place, added) = match plain.strip_prefix('v').unwrap_or(plain) {
        "printf" => (0, 1),
        "fprintf" | "dprintf" | "asprintf" | "syslog" => (1, 1),
        "sprintf" => (1, 2),
        "snprintf" => (2, 2),
        _ => return None,
    };
    Some(place + fortified.map_or(0, |_| added))
}
