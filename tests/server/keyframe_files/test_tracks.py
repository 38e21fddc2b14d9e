import pytest

from nextview_models.errors import InvalidInput
from nextview_server.keyframe_files.tracks import read_tracks

CLEAN = "keyframe,landmark\n2,7\n2,8\n10,8\n10,9\n"


def read(tmp_path, text):
    path = tmp_path / "tracks.csv"
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return read_tracks(path)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n").upper(),
        "sep=;\nKeyframe; landmark\n\n" + CLEAN.replace(",", ";"),
        "Tracks by keyframe and landmark\n\n" + CLEAN.replace("\n", "\n,\n") + "Total,4\n",
        "# " + CLEAN.replace(",", "\t") + "# done\n",
        CLEAN + CLEAN[:18],
        "2 7\n  2   8\n10 8\n10 9\n",
        "2.0,7.0,\n2,8,\n1.000000000000000000e+01,8.000000000000000000e+00,\n10,9,\n",
        '"Point index","Point3D_ID","Image ID"\n0,7,2\n1,8,2\n2,-1,2\n0,8,10\n1,9,10\n2,,10\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    assert list(read(tmp_path, text).items()) == [("2", [0, 1]), ("10", [1, 2])]


@pytest.mark.parametrize("names", [["f2.png", "f10.png"], ["9.5", "9.625"], ["009", "010"]])
def test_keyframes_are_in_the_order_of_their_names_even_without_landmarks(tmp_path, names):
    tracks = read(tmp_path, f"frame,track\n{names[1]},a\n{names[0]},\n")
    assert list(tracks.items()) == [(names[0], []), (names[1], [0])]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "expected columns"),
        ("a,b\n1,2\n", "expected columns"),
        ("1,0.5,0.2\n0.5,1,0.1\n0.2,0.1,1\n", "expected columns"),
        (CLEAN[:18], "no keyframe sees"),
        (CLEAN + ",5\n", "line 6: no keyframe"),
        (CLEAN + "3,1,000\n", "line 6: 3 cells"),
        (CLEAN + "3,1.23457E+14\n", "line 6: .* spreadsheet"),
        (CLEAN + "#REF!,1\n", "line 6: .* spreadsheet"),
        (CLEAN + "see notes,\n", "'see notes' is not a number"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(tmp_path, text)
