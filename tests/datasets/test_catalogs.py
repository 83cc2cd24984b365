import shutil

import pytest
from signals import noise, write_dataset

import rotorwave
from rotorwave import InputError, RotorwaveWarning

CLEAN = "path,label,group,snr_db\na/1.cf32,dji,s1,-2.5\na/2.cf32,dji,s2,10\nb/3.cf32,wifi,s1,0\n"
ROWS = [
    {"path": "a/1.cf32", "label": "dji", "group": "s1", "snr_db": -2.5},
    {"path": "a/2.cf32", "label": "dji", "group": "s2", "snr_db": 10},
    {"path": "b/3.cf32", "label": "wifi", "group": "s1", "snr_db": 0},
]


@pytest.fixture
def table(tmp_path):
    for index, row in enumerate(ROWS):
        (tmp_path / row["path"]).parent.mkdir(exist_ok=True)
        noise(100, index).tofile(tmp_path / row["path"])

    def open_table(text, encoding="utf-8", **options):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return rotorwave.open_dataset(tmp_path / "labels.csv", **{"sample_rate_hz": 1e6} | options)

    return open_table


def test_strays_in_class_folders_do_no_harm(tmp_path):
    write_dataset(tmp_path, recordings=2, duration_s=0.01)
    strays = "README.md alpha/notes.txt alpha/plot.png alpha/._g0_250k.cf32 .git/x_250k.cu8 "
    for name in (strays + "docs/a.pdf __MACOSX/alpha/g_250k.cf32 alpha/a_AF.wav old.zip").split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("stray")
    (tmp_path / "alpha/loop").symlink_to(tmp_path)
    catalog = rotorwave.open_dataset(tmp_path)
    assert catalog.classes == {"alpha": 2, "bravo": 2, "charlie": 2}
    assert not catalog.skipped


def test_unusable_and_unlabelled_files_are_named_and_the_rest_kept(tmp_path):
    write_dataset(tmp_path, recordings=2, duration_s=0.01)
    (tmp_path / "alpha/empty_250k.cu8").touch()
    noise(10).tofile(tmp_path / "loose_250k.cf32")
    with pytest.warns(RotorwaveWarning, match="Skipped"):
        catalog = rotorwave.open_dataset(tmp_path)
    assert len(catalog) == 6
    assert "empty_250k.cu8: is empty" in catalog.skipped[0]
    assert "loose_250k.cf32: is in no class's folder" in catalog.skipped[1]


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_an_archived_folder_is_the_same_dataset(dataset, tmp_path, kind):
    archive = shutil.make_archive(tmp_path / "set", kind, dataset.parent, dataset.name)
    packed, plain = rotorwave.open_dataset(archive), rotorwave.open_dataset(dataset)
    assert [entry.row for entry in packed] == [entry.row for entry in plain]
    assert (packed.entries[-1].recording[9:] == plain.entries[-1].recording[9:]).all()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n").replace("/", "\\"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("-2.5", "-2,5"),
        CLEAN.replace(",", "\t").replace("10\n", "1.0E+01\n"),
        "Field day, March\n\n" + CLEAN.replace("\n", ",,\n,,,\n"),
        CLEAN.replace("path,label,group,snr_db", "File,Class,GROUP,SNR (dB)").replace(",", " , "),
        CLEAN.replace("dji", '"dji"').replace("-", "−") + "path,label,group,snr_db\n",
    ],
)
def test_tables_as_people_save_them(table, text):
    assert [entry.row for entry in table(text)] == ROWS


def test_names_that_differ_only_in_case_are_one(table):
    with pytest.warns(RotorwaveWarning, match="'dji' and 'DJI'"):
        assert table(CLEAN.replace("dji,s2", "DJI,s2")).classes == {"dji": 2, "wifi": 1}


def test_a_table_can_give_each_rate_and_centre(table):
    text = "path;label;rate;freq\na/1.cf32;x;2,5M;2.44 GHz\nb/3.cf32;y;1e6;\n"
    recordings = [entry.recording for entry in table(text, sample_rate_hz=None)]
    assert [(r.sample_rate_hz, r.center_frequency_hz) for r in recordings] == [
        (2.5e6, 2.44e9),
        (1e6, None),
    ]


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        (CLEAN.replace("label", "what"), "utf-8", "no header with the columns path and label"),
        (CLEAN.replace("-2.5", "-2,5"), "utf-8", "line 2: has more cells"),
        (CLEAN.replace("group", "Label"), "utf-8", "two columns named label"),
        (CLEAN.replace("dji", '"dji', 1), "utf-8", "Check its quotes"),
        (CLEAN, "utf-16", "not UTF-8"),
        ("path,label\n", "utf-8", "holds no recordings"),
    ],
)
def test_unclear_tables_name_the_cause(table, text, encoding, cause):
    with pytest.raises(InputError, match=cause):
        table(text, encoding)


def test_a_bad_row_is_named_by_its_line(table):
    with pytest.warns(RotorwaveWarning):
        catalog = table(CLEAN + "gone.cf32,dji,s3,0\na/1.cf32,,s3,0\n")
    assert len(catalog) == 3
    assert "line 5" in catalog.skipped[0]
    assert "line 6: the label is empty" in catalog.skipped[1]


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("snr_db>=0", "23"),
        ("SNR_db = 10.0", "2"),
        ("label!=DJI", "3"),
        (["group=s1,s2", "snr_db<5"], "13"),
    ],
)
def test_filters(table, where, kept):
    assert "".join(entry.path[2] for entry in table(CLEAN, where=where)) == kept


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("snr>0", "Use one of: path, label, group, snr_db"),
        ("label!=dgi", "Choose from: dji, wifi"),
        ("snr_db>99", "matches no recording"),
        ("label>1", "not a number"),
        ("dji", "not a filter"),
    ],
)
def test_a_mistyped_filter_never_passes_silently(table, where, cause):
    with pytest.raises(InputError, match=cause):
        table(CLEAN, where=where)


def test_any_column_can_be_the_label_or_the_group(table):
    catalog = table(CLEAN, label="group", group="snr_db")
    assert [(e.label, e.group) for e in catalog] == [("s1", "-2.5"), ("s2", "10"), ("s1", "0")]
    assert [e.group for e in table(CLEAN, label="group", group="label")] == ["dji", "dji", "wifi"]
