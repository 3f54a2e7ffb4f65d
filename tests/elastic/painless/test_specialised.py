"""Code that the compiler specialises gives what Java gives."""

import pytest

from tests.elastic.painless.harness import FAILED, answers, outcome_here, script_pipeline

ANSWERS = {
    # A def that holds only ints, or only booleans.
    "def i = 2147483647; i++; return i": "-2147483648",
    "def i = 999999999; def j = i * i; return j": "808348673",
    "def i = 1; i = i + 1L; return i": "2L",
    "def i = 1; def j = i; i = 'a'; j = i; return j": "'a'",
    "def i = 1; i += 0.5; return i": "1",
    "def i = 1; String s = i; return s": "throws ClassCastException",
    "def b = true; b = !b; int i = b; return i": "throws ClassCastException",
    "def b = false; if (!b) { b = null } return b": "null",
    "int i = 1; def n = 1.5; return i < n": "true",
    "int i = 1; def n = null; return i < n": "throws NullPointerException",
    # A type that an `if` has tested.
    "def v = [:]; if (v instanceof Map) { v = 'a'; Map m = v; return m } return 0": "throws ClassCastException",
    "def v = [1]; if (v instanceof Map) { return 0 } else { Map m = v; return m }": "throws ClassCastException",
    "List l = []; for (def v : ['a', [1]]) { if (v instanceof CharSequence) { l.add(v) } } return l": "['a']",
    # A matcher that is used once.
    "def p = /a+/; return [p.matcher('ba').find(), p.matcher('ba').matches()]": "[true, false]",
    "def p = /a/; p = /b/; return p.matcher('a').find()": "false",
    "return /a/.matcher(new StringBuilder('ba')).replaceAll('')": "'b'",
    "return /a/i.matcher('bA').replaceAll('')": "'b'",
    "def s = null; return /a/.matcher(s).find()": "throws NullPointerException",
    # Methods written inline.
    "def s = 'a😀b'; int i = 3; return s.substring(i)": "'b'",
    "def s = 'ab'; int i = -1; return s.substring(i)": "throws IndexOutOfBoundsException",
    "def s = 'ab'; int i = 3; return s.substring(0, i)": "throws IndexOutOfBoundsException",
    "def l = [1, 2]; return l[-1]": "2",
    "def l = [1, 2]; return l.get(-1)": "throws IndexOutOfBoundsException",
    "def l = [1, 2]; return l[2]": "throws IndexOutOfBoundsException",
    "return Integer.parseInt('2147483648')": "throws NumberFormatException",
    "return Integer.parseInt('')": "throws NumberFormatException",
}


@pytest.mark.parametrize("body", ANSWERS)
def test_a_specialised_script_answers_as_java_does(body):
    assert answers(outcome_here, [body]) == [ANSWERS[body]]


def test_a_remembered_result_is_each_callers_own():
    pipeline = script_pipeline(
        """def letters(def s) { def all = []; for (int i = 0; i < s.length(); i++) all.add(s.substring(i, i + 1));
                                return all }
        ctx.a = letters(ctx.m); ctx.a.add('!'); ctx.b = letters(ctx.m)"""
    )
    for text in ("xy", "xy", "z", "xy"):
        assert pipeline.run({"m": text}).document == {"m": text, "a": [*text, "!"], "b": [*text]}


def test_a_function_that_changes_its_argument_runs_every_time():
    source = "int fill(def l) { for (int i = 0; i < 2; i++) l.add('x'); return 1 } fill(ctx.l); fill(ctx.l)"
    assert outcome_here(source, {"l": []}) == {"l": ["x"] * 4}


def test_a_function_that_failed_fails_again():
    pipeline = script_pipeline("int spin(String s) { while (true) { s = s.trim() } } ctx.n = spin('a')")
    assert [pipeline.run({}).outcome for _ in range(2)] == [FAILED, FAILED]


def test_a_parsed_date_is_each_callers_own():
    body = """def f = new SimpleDateFormat('yyyy'); f.parse('1971').setTime(0); def utc = f.parse('1971').getTime();
        f.setTimeZone(TimeZone.getTimeZone('GMT+1')); return [utc, f.parse('1971').getTime()]"""
    assert answers(outcome_here, [body]) == ["[31536000000L, 31532400000L]"]
