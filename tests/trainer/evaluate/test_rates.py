import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from doorface_trainer.evaluate.rates import Rate, confidence_bounds


def test_no_error_in_a_thousand_by_hand():
    assert confidence_bounds(0, 1000) == pytest.approx((0, 1 - 0.025 ** (1 / 1000)))
    assert str(Rate(0, 1000)) == "0 of 1000 (0% to 0.37%)"


def test_no_trial_says_nothing():
    assert (Rate(0, 0).bounds, Rate(0, 0).share_text) == ((0, 1), "-")


def test_a_rare_event_is_not_rounded_away():
    assert [Rate(count, 20_000).share_text for count in (1, 19_999)] == ["0.0050%", "99.9950%"]


@given(st.integers(0, 500), st.integers(1, 500))
def test_bounds_agree_with_the_exact_binomial_test(count, others):
    assert confidence_bounds(count, count + others) == pytest.approx(binomtest(count, count + others).proportion_ci())
