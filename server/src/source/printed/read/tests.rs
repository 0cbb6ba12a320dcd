use proptest::prelude::*;

use super::*;
use crate::source::printed::file::LineEnds;

/// Each template as `line: text`, with `{expression}` or `{}` for a hole.
fn read(language: Language, source: &str) -> Vec<String> {
    let (mut found, line_ends) = (Vec::new(), LineEnds::of(source.as_bytes()));
    templates(language, source.as_bytes(), &mut |template| {
        let pieces = template.pieces.iter().map(|piece| match piece {
            Piece::Text(text, _) => String::from_utf8_lossy(text).into_owned(),
            Piece::Hole(Some(bytes)) => format!("{{{}}}", source.get(bytes.clone()).unwrap_or("?")),
            _ => "{}".to_owned(),
        });
        let text: String = pieces.collect();
        found.push(format!("{}: {}", line_ends.target(&template), text.trim()));
    });
    found
}

#[track_caller]
fn check(language: Language, cases: &[(&str, &[&str])]) {
    for (source, expected) in cases {
        assert_eq!(read(language, source), *expected, "{source}");
    }
}

#[test]
fn c_and_cpp() {
    check(
        Language::C,
        &[
            (
                "if (x)\n  fprintf(stderr, \"a %5.2f%% \"\n \"b %s\\nc\", x, \"lit\");",
                &["2: a {x}% b lit", "2: c"],
            ),
            (
                "std::cerr << \"a \" << std::setw(3) << n.size() << '\"' << std::endl << \"b\";",
                &["1: {}a {n.size()}\"", "1: b"],
            ),
            (
                "throw E(std::string(\"a \") + name + \" b\");",
                &["1: a {name} b"],
            ),
            ("printf(\"a %\" PRIu64 \" b\\n\", n);", &["1: a {n} b"]),
            (
                "log(\"\\033[1;31ma {} b {:>3}\\033[0m\", x, y);",
                &["1: a {x} b {y}"],
            ),
            ("puts(ok ? \"yes\" : \"no\");", &["1: yes", "1: no"]),
            (
                "die(\"here\", 3, \"why\");",
                &["1: here", "1: why", "1: here{}why"],
            ),
            ("puts(R\"x(a \"b\" \\n)x\");", &["1: a \"b\" \\n"]),
            (
                "#define DIE(x) \\\n  fail(\"a %d\", x)\nint n = 1'000; puts(\"b\");",
                &["2: a {x}", "3: b"],
            ),
            (
                "// puts(\"a\");\n/* \"b\" */\n#include \"c\"\n#if 0\nputs(\"d\");\n#else\nputs(\"e\");\n#endif",
                &["7: e"],
            ),
            (
                "if (s == \"a\" || has(\"b\")) x = m[\"c\"] + strcmp(s, \"d\");",
                &[],
            ),
        ],
    );
}

#[test]
fn free_form_fortran() {
    check(
        Language::Fortran,
        &[
            (
                "print *, 'it''s spl&\n! \"c\"\n  &it \\n', x ! 'd'",
                &["1: it's split \\n{x}"],
            ),
            (
                "if (s == 'a') &\n call die('b ' // trim(s) // ' c')",
                &["2: b {trim(s)} c"],
            ),
            (
                "write(*, '(5x,\"a=\",f8.3,/,a,i3)') x, 'b', n",
                &["1: a={x}", "1: b{n}"],
            ),
            ("write(6, fmt='(''a'',3f8.3,a)') v, 'b'", &["1: a{}{}{}b"]),
            ("write(*, '(a)') 'a', 'b'", &["1: a", "1: b"]),
            (
                "write(*, 10) n\n10 format('a', i3, 2('-'))\nend\nprint 10\n10 format('b')",
                &["1: a{n}--", "4: b"],
            ),
            ("character(*), parameter :: f = '(\"a\", i3)'", &["1: a{}"]),
        ],
    );
}

#[test]
fn fixed_form_fortran() {
    let numbered = format!("{:72}ABC00010\n     $ 'b'", "      PRINT *, 'a',");
    check(
        Language::FixedFormFortran,
        &[
            (
                "C     PRINT *, 'a'\n      PRINT *, 'b\n*\n     1c', N",
                &["2: bc{N}"],
            ),
            (
                "      WRITE(6,9) X\n    9 FORMAT(1H0,5HA, B=,\n     & 1PE9.2)",
                &["1: 0A, B={X}"],
            ),
            (&numbered, &["1: ab"]),
            // `.F` is also used for free form.
            ("module m\ncontains\ncall die('a &\n &b')", &["3: a b"]),
        ],
    );
}

#[test]
fn an_include_file_is_read_as_what_its_text_shows() {
    check(
        Language::Include,
        &[
            ("! don't\n 10 format('a', i3)", &["2: a{}"]),
            ("// don't\nputs(\"a\");", &["2: a"]),
        ],
    );
    check(
        Language::C,
        &[("      integer n\n      write(*,*) 'a', n", &["2: a{n}"])],
    );
}

#[test]
fn python() {
    check(
        Language::Python,
        &[
            (
                "def f():\n  '''doc'''\n  # print('c')\n  raise E(\n 'a '\n f\"{d['k']:>{w}} {{b}} {x=}\")",
                &["4: a {d['k']} {b} x={x}"],
            ),
            ("log.info('a %s b %d', x, y)", &["1: a {x} b {y}"]),
            ("print('a %s b %d' % (x, y), z)", &["1: a {x} b {y}{z}"]),
            (
                "m = 'a {1} b {0} c {n}'.format(x, y, n=3)",
                &["1: a {y} b {x} c {n}"],
            ),
            ("assert s == 'a', 'b %r' % s", &["1: b {s}"]),
            (
                "if s in ('a', 'b'): print(d['c'], r'd\\n')",
                &["1: {d['c']}d\\n"],
            ),
            ("T = {\n 'k': 'a b',\n}", &["2: a b"]),
        ],
    );
}

#[test]
fn rust_go_and_julia() {
    check(
        Language::Rust,
        &[
            (
                "/// \"a\"\n/* /* */ \"b\" */ fn f<'a>(x: &'a str) { panic!(\"c {x:?} \\\n  d {}\", y) }",
                &["2: c {x}   d {y}"],
            ),
            (
                "match s {\n \"a\" => eprintln!(r#\"b \"c\"\"#),\n _ => bail!(\"d\"),\n}",
                &["2: b \"c\"", "3: d"],
            ),
        ],
    );
    check(
        Language::Go,
        &[(
            "x := 1\nlog.Fatalf(\"a %v \" +\n `b %q`, x, y)\nfmt.Println(\"c\", x)",
            &["2: a {x} b {y}", "4: c{x}"],
        )],
    );
    check(
        Language::Julia,
        &[(
            "\"\"\"doc\"\"\"\nf(A) = A' #= \"c\" =#\nerror(\"a $x b $(g(\"k\")) \" * \"c\", y)",
            &["3: a {x} b {g(\"k\")} c{y}"],
        )],
    );
}

#[test]
fn shell() {
    check(
        Language::Shell,
        &[
            (
                "# echo a\nif true; then echo b \"c ${n}\" $# >&2; fi",
                &["2: bc {${n}}{$#}"],
            ),
            (
                "grep 'a' f || die \"b $(ls \"$d\")\"\nprintf 'c %s\\n' \"$x\"",
                &["1: b {$(ls \"$d\")}", "2: c {$x}"],
            ),
            (
                "cat <<EOF\nit's $x\nEOF\ncat <<EOF >input\nb\nEOF\necho c",
                &["1: it's {$x}", "7: c"],
            ),
        ],
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(1_000)
    })]

    #[test]
    fn any_text_is_read_to_its_end(
        source in r#"([\\"'`%${}()\[\]#&!*/<>,;:=\n\r\t é]|write|print|if|format|[rfRh19]|     |\.format|<<E|cat |#if 0|#define){0,40}"#
    ) {
        use Language::*;
        for language in [C, Fortran, FixedFormFortran, Python, Rust, Go, Julia, Shell] {
            read(language, &source);
        }
    }
}
