import pytest

from flarewatch.errors import FlarewatchError

ROWS = [f"N1,{600 - 10 * second},{140 - second}" for second in range(40)]
TEXT = "\n".join(["tail,radio_alt_ft,cas_kt", *ROWS])


@pytest.mark.parametrize(
    "foot",
    ["Total,16200,4820", ",16200,4820", "Average,405,120.5\nMax,600,140", "Total,1", "Source: QAR"],
)
def test_totals_under_a_recording_are_no_frame(export, foot):
    assert export(f"{TEXT}\n{foot}") == export(TEXT)


@pytest.mark.parametrize("last_words", [[""], ["MAX", "MIN"]])
def test_last_rows_that_continue_the_clock_are_frames_whatever_their_words(export, last_words):
    words = ["LO"] * 40 + last_words
    rows = [f"{word},{second},140,2" for second, word in enumerate(words)]
    assert len(export("\n".join(["brakes,t,cas_kt,pitch_deg", *rows]))) == len(rows)


@pytest.mark.parametrize("strays", [[20], [20, 30]])
def test_a_stray_quote_does_not_swallow_the_rows_after_it(export, strays):
    rows = [f"{second},140,2," + '"' * (second in strays) + "x" for second in range(40)]
    with pytest.raises(FlarewatchError, match="data row 21 has a quote that is never closed"):
        export("\n".join(["t,cas_kt,pitch_deg,remark", *rows]))


def test_a_last_row_may_hold_a_remark_over_two_lines(export):
    assert len(export('t,remark,cas_kt,pitch_deg\n0,,140,2\n1,"a\nb",140,2\n')) == 2


def test_a_wild_last_sample_is_still_a_frame(export):
    assert len(export(f"{TEXT}\nN1,16200,4820")) == 41
    assert len(export(f"{TEXT}\nN1,5000,400")) == 41


def test_two_channels_that_leap_to_their_means_do_not_make_a_frame_a_total(export):
    header = "tail,roll_deg,pitch_deg,radio_alt_ft,cas_kt,groundspeed_kt,heading_deg,n1_pct"
    angles = [4] * 20 + [0] * 20 + [2]
    rows = [f"N1,{a},{a},{600 - s},{140 - s},{130 - s},{s},{70 - s}" for s, a in enumerate(angles)]
    assert len(export("\n".join([header, *rows]))) == 41
