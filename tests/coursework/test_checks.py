"""The check as a learner meets it, on solutions written here and not planted by the reference."""

import dataclasses
import functools
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sample_lesson import ANSWERS, HERE, KEY, LOOP, PRODUCT

import rnn_teach as rt
from rnn_teach.coursework import Draw, Exercise, Lesson, Status
from rnn_teach.coursework.attempt import Trials
from rnn_teach.coursework.notebooks.conventions import without_solutions
from rnn_teach.coursework.verdict import judge


@pytest.fixture
def lesson():
    return Lesson(KEY, folder=HERE)


def define(name, *sources, **names):
    namespace = {"__name__": "__main__", "np": np, "rt": rt, "xp": rt.xp, **names}
    exec("\n".join(sources), namespace)
    return namespace[name]


def loop(*edits):
    source = LOOP
    for old, new in edits:
        assert old in source
        source = source.replace(old, new)
    return define("loop_pullback", PRODUCT, source)


DROP_CARRY = ("d_states[t] + carry", "d_states[t]")
OVERWRITE = ("d_weight += d_step", "d_weight = d_step")


@pytest.mark.parametrize("name", ANSWERS)
def test_right_answers_pass_and_stubs_are_not_attempted(lesson, name):
    assert lesson.judge(define(name, *ANSWERS.values())).passed
    stub = define(name, without_solutions(ANSWERS[name]))
    assert lesson.judge(stub).status is Status.NOT_ATTEMPTED


@pytest.mark.parametrize(
    "edit",
    [
        ("return d_drives, carry, d_weight", "return [xp.stack(d_drives), carry, d_weight]"),
        ("return d_drives, carry, d_weight", "return d_drives, carry, d_weight.astype('float32')"),
        ("1 - states[t + 1] ** 2", "np.cosh(states[t] @ weight + drives[t]) ** -2"),
        ("first", "h0"),
    ],
)
def test_other_ways_to_write_it_pass(lesson, edit):
    assert lesson.judge(loop(edit)).passed


def test_a_mistake_is_named_and_located(lesson):
    verdict = lesson.judge(loop(DROP_CARRY), seed=0)
    steps = len(verdict.comparison.first_difference.expected)
    assert verdict.mistakes == ("carry dropped",)
    assert "First difference: d_drives" in verdict.diagnosis
    assert f"at step {steps - 2} " in verdict.diagnosis


def test_what_is_already_right_is_said(lesson):
    assert "Already right: d_drives, d_first." in lesson.judge(loop(OVERWRITE)).diagnosis


def test_a_named_symptom_needs_no_numbers(lesson):
    exercise = dataclasses.replace(lesson.exercises["loop_pullback"], symptoms=True)
    lesson.exercises["loop_pullback"] = exercise
    assert (
        lesson.judge(loop(DROP_CARRY)).diagnosis == "Mistake: carry dropped. A state is used twice."
    )
    assert "First difference" in lesson.judge(loop(("+ carry", "- carry"))).diagnosis


def test_two_mistakes_at_once_are_both_named(lesson):
    assert lesson.judge(loop(DROP_CARRY, OVERWRITE)).mistakes == ("carry dropped", "= for +=")


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.floats(0.05, 0.99), st.integers(0, 2**32))
def test_a_mistake_that_only_resembles_a_known_one_gets_no_name(share, seed):
    solution = loop(("+ carry", f"+ {share} * carry"))
    verdict = Lesson(KEY, folder=HERE).judge(solution, seed)
    assert (verdict.status, verdict.mistakes) == (Status.FAILED, ())


def test_an_overflow_is_named_but_nan_alone_is_not():
    def softmax(x, slips=()):
        powers = np.exp(x if "overflow" in slips else x - x.max())
        return powers / powers.sum()

    def diagnosed(solution, offsets):
        def inputs(draw):
            return {"x": draw.normal("classes") + offsets[draw.case]}

        trials = Trials(Exercise(softmax, inputs, mistakes={"overflow": ""}), seed=0)
        return judge(trials, trials.attempt(solution)).mistakes

    assert diagnosed(lambda x: np.exp(x) / np.exp(x).sum(), [0, 0, 1000]) == ("overflow",)
    assert diagnosed(lambda x: x * np.nan, [0, 0, 1000]) == ()
    assert diagnosed(lambda x: x * np.nan, [1000, 1000, 1000]) == ()


def test_a_missing_transpose_is_named_although_it_raises(lesson):
    verdict = lesson.judge(define("product_pullback", PRODUCT.replace("weight.T", "weight")))
    assert verdict.mistakes == ("missing transpose",)
    assert "It raised ValueError" in verdict.diagnosis
    assert "The arguments' shapes were: x (" in verdict.diagnosis


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return d_y @ wieght.T, x.T @ d_y", "NameError"),
        ("return d_y @ weight.T, x @ d_y", "It raised ValueError"),
        ("return d_y @ weight.T + np.zeros_like(d_y), x.T @ d_y", "two axes are being mixed up"),
        ("return d_y @ weight.T, d_y.T @ x", "d_weight is shaped"),
        ("return d_y @ weight.T", "should return 2 values (d_x, d_weight)"),
        ("return d_y @ weight.T, None", "d_weight should be real numbers, but is None"),
        ("return d_y @ weight.T, x.T @ d_y / 0", "NaN or infinity"),
        ("pass", "Is the `return` missing?"),
        ("raise SystemExit", "SystemExit"),
    ],
)
def test_other_failures_are_explained_and_not_named(lesson, body, message):
    solution = define("product_pullback", f"def product_pullback(x, weight, d_y): {body}")
    verdict = lesson.judge(solution)
    assert (verdict.status, verdict.mistakes) == (Status.FAILED, ())
    assert message in verdict.diagnosis


def test_an_error_shows_the_learners_own_line(lesson):
    def product_pullback(x, weight, d_y):
        return np.stack([x, weight])

    assert "\n    return np.stack([x, weight])" in lesson.judge(product_pullback).diagnosis


def test_changing_an_argument_fails_even_with_the_right_result(lesson):
    def clip(gradients, limit):
        norm = np.sqrt(sum(np.sum(g**2) for g in gradients.values()))
        for g in gradients.values():
            g *= min(1, limit / norm)
        return gradients

    verdict = lesson.judge(clip)
    assert verdict.mistakes == ("argument changed in place",)
    assert "the caller's gradients had changed" in verdict.diagnosis


def test_another_convention_is_called_valid(lesson):
    swapped = define("Blend", ANSWERS["Blend"].replace("old, new):", "new, old):"))
    assert "A valid convention, but not this exercise's: z for" in lesson.judge(swapped).diagnosis


@pytest.mark.parametrize(
    ("body", "borrowed"),
    [
        ("return rt.grad(lambda p: xp.sum(p[0] @ p[1] * d_y))((x, weight))", "differentiation"),
        (
            "from autograd import grad; return grad(lambda x: (x @ weight * d_y).sum())(x), x",
            "differentiation",
        ),
        (
            "layer = rt.Dense(*weight.shape).replace(weight=weight); "
            "d_layer, d_x = layer.value_with_pullback(x)[1](d_y); return d_x, d_layer.weight",
            "the library's own value_with_pullback",
        ),
    ],
)
def test_a_by_hand_exercise_refuses_help(lesson, body, borrowed):
    solution = define("product_pullback", f"def product_pullback(x, weight, d_y): {body}")
    verdict = lesson.judge(solution)
    assert verdict.status is Status.FAILED
    assert borrowed in verdict.diagnosis
    assert sys.getprofile() is None


def test_switching_the_watch_off_is_refused_but_endless_recursion_is_only_an_error(lesson):
    hidden = PRODUCT.replace("### BEGIN SOLUTION", "import sys; sys.setprofile(None)")
    assert "hides its calls" in lesson.judge(define("product_pullback", hidden)).diagnosis
    endless = "def product_pullback(*arguments): return product_pullback(*arguments)"
    assert "RecursionError" in lesson.judge(define("product_pullback", endless)).diagnosis


def test_the_librarys_own_version_is_refused_under_any_name(lesson):
    source = "def clip(gradients, limit): return helper(gradients, limit)[0]"
    verdict = lesson.judge(define("clip", source, helper=rt.clip_by_global_norm))
    assert "ready-made clip_by_global_norm" in verdict.diagnosis


def test_an_answer_may_build_on_a_stand_in_but_not_on_a_stub(lesson):
    stub = define("product_pullback", without_solutions(PRODUCT))
    verdict = lesson.judge(define("loop_pullback", LOOP, product_pullback=stub))
    assert verdict.status is Status.NOT_ATTEMPTED
    assert "It calls product_pullback" in verdict.diagnosis
    assert lesson.judge(define("loop_pullback", LOOP, product_pullback=lesson.use(stub))).passed


def test_a_bug_inherited_from_an_earlier_answer_is_traced_to_it(lesson, capsys):
    doubled = define("product_pullback", PRODUCT.replace("x.T @", "2 * x.T @"))
    lesson.check(doubled)
    lesson.check(define("loop_pullback", LOOP, product_pullback=doubled))
    assert "It calls your product_pullback, which fails" in capsys.readouterr().out


def test_use_gives_the_learners_solution_right_or_wrong_and_says_so(lesson, capsys):
    right, wrong = loop(), loop(DROP_CARRY)
    assert lesson.use(right) is right
    assert lesson.use(wrong) is wrong
    stand_in = lesson.use(define("loop_pullback", without_solutions(LOOP)))
    assert stand_in.__wrapped__ is lesson.exercises["loop_pullback"].reference
    said = capsys.readouterr().out.splitlines()
    assert said[0] == "Using your loop_pullback."
    assert said[1].startswith("Using your loop_pullback. It fails")
    assert said[2].startswith("Using the reference loop_pullback")
    assert Lesson(KEY, folder=HERE).judge(stand_in).status is Status.NOT_ATTEMPTED


@pytest.mark.parametrize("edit", [("weight.T", "weight"), ("x.T @ d_y", "d_y.T @ x")])
def test_the_reference_stands_in_for_a_solution_that_nothing_could_run_on(lesson, capsys, edit):
    broken = define("product_pullback", PRODUCT.replace(*edit))
    assert lesson.use(broken).__wrapped__ is lesson.exercises["product_pullback"].reference
    assert "since yours raises an error or returns the wrong shapes" in capsys.readouterr().out


def test_hints_come_one_at_a_time(lesson, capsys):
    solution = define("product_pullback", PRODUCT)
    lesson.hint(solution)
    first = capsys.readouterr().out
    assert "Think about shapes." in first
    assert "one product" not in first
    lesson.hint(solution)
    assert "2. Each gradient is one product.\nThere are no more" in capsys.readouterr().out


def test_check_raises_only_while_nbgrader_is_grading(lesson, capsys, monkeypatch):
    assert lesson.check(loop(DROP_CARRY)) is None
    assert capsys.readouterr().out.startswith("✗ loop_pullback: failed\nMistake: carry dropped.")
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    lesson.check(loop())
    with pytest.raises(rt.CheckFailed, match="carry dropped"):
        lesson.check(loop(DROP_CARRY))


def test_a_solution_that_lost_its_name_is_found_in_the_notebook(lesson):
    wrapped = functools.partial(define("product_pullback", PRODUCT))
    assert eval(
        "lesson.judge(product_pullback)", {"lesson": lesson, "product_pullback": wrapped}
    ).passed
    with pytest.raises(ValueError, match="one of this lesson's exercises"):
        lesson.check(np.zeros(3))


def test_each_check_draws_new_inputs(lesson):
    seen = []

    def product_pullback(x, weight, d_y):
        seen.append(x.tobytes())

    lesson.judge(product_pullback)
    lesson.judge(product_pullback)
    assert len(set(seen)) == len(seen) > 2


@settings(max_examples=50, derandomize=True)
@given(st.integers(0, 2**63), st.lists(st.text(max_size=3), max_size=12))
def test_no_two_axes_share_a_size(seed, names):
    draw = Draw(seed)
    sizes = {(name, draw.size(name)) for name in names}
    assert len(sizes) == len({size for _, size in sizes}) == len(set(names))


def test_redrawn_parameters_are_float64_and_not_zero():
    cell = Draw(0).parameters(rt.LSTMCell(3, 4, seed=0))
    assert cell.fused_bias.dtype == cell.fused_weight.dtype == np.float64
    assert np.all(cell.fused_bias != 0)


def test_the_checks_work_on_jax_too():
    pytest.importorskip("jax")
    chosen = "named_and_located or transpose or right_answers or any_name or refuses_help"
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", chosen]
    environment = {**os.environ, "RNN_TEACH_BACKEND": "jax"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
