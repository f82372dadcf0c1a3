"""What must hold for every exercise of every lesson. A new lesson is found by itself."""

import inspect

import pytest
from sample_lesson import HERE, KEY

from rnn_teach.coursework import Lesson, Status
from rnn_teach.coursework.attempt import Trials
from rnn_teach.coursework.catalogue import course_keys
from rnn_teach.coursework.verdict import CHANGED_IN_PLACE, judge

SEEDS = range(5)
KEYS = [*course_keys(), KEY, "variant: Test / Ada", "variant: Test / Grace"]
EXERCISES = {
    f"{key}:{name}": exercise
    for key in KEYS
    for name, exercise in Lesson(key, folder=HERE).exercises.items()
}
MISTAKES = [(label, slip) for label, exercise in EXERCISES.items() for slip in exercise.slips]


def verdict_on(exercise, solution, seed):
    trials = Trials(exercise, seed)
    return judge(trials, trials.attempt(solution, watched=False))


@pytest.mark.parametrize("label", EXERCISES)
def test_the_reference_agrees_with_the_oracle(label):
    exercise = EXERCISES[label]
    for seed in range(20):
        verdict = verdict_on(exercise, exercise.reference, seed)
        assert verdict.passed, verdict.diagnosis


@pytest.mark.parametrize(("label", "slip"), MISTAKES)
def test_a_planted_mistake_is_named(label, slip):
    exercise = EXERCISES[label]
    for seed in SEEDS:
        verdict = verdict_on(exercise, exercise.planted(slip), seed)
        assert verdict.status is Status.FAILED, f"On seed {seed} it has no effect."
        assert verdict.mistakes == (slip,), "It only ever raises, or another has the same effect."
        assert slip in verdict.diagnosis
        assert CHANGED_IN_PLACE not in verdict.diagnosis


@pytest.mark.parametrize("label", EXERCISES)
def test_an_unknown_mistake_is_located_and_given_no_name(label):
    exercise = EXERCISES[label]
    trials = Trials(exercise, 0)
    attempt = trials.attempt(exercise.reference, watched=False)
    name = list(attempt.outcomes[0].parts)[-1]
    for outcome in attempt.outcomes:
        outcome.parts[name] = outcome.parts[name] * 1.001 + 0.001
    verdict = judge(trials, attempt)
    assert (verdict.status, verdict.mistakes) == (Status.FAILED, ())
    assert f"First difference: {name} " in verdict.diagnosis


@pytest.mark.parametrize("label", EXERCISES)
def test_handing_the_work_to_the_reference_does_not_pass(label):
    exercise = EXERCISES[label]
    trials = Trials(exercise, 0)
    attempt = trials.attempt(lambda *arguments, **keywords: exercise(*arguments, **keywords))
    assert "It uses the re" in judge(trials, attempt).diagnosis


@pytest.mark.parametrize("label", [label for label in EXERCISES if EXERCISES[label].slips])
def test_handing_the_work_to_a_planted_copy_does_not_pass(label):
    exercise = EXERCISES[label]
    trials = Trials(exercise, 0)
    attempt = trials.attempt(exercise.planted(exercise.slips[0]))
    assert "It uses the re" in judge(trials, attempt).diagnosis


@pytest.mark.parametrize("label", [label for label in EXERCISES if label[:2] in course_keys()])
def test_a_lessons_reference_is_explained_and_has_no_mistakes_in_it(label):
    reference = EXERCISES[label].reference
    assert reference.__doc__
    assert "slips" not in inspect.getsource(reference)


def test_the_course_knows_at_least_25_mistakes():
    assert len({slip for label, slip in MISTAKES if label[:2] in course_keys()}) >= 25
