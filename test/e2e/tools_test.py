"""Each transcript in test/golden/tools/ is read as the file beside it says. See the README there.

With transcripts as arguments, this writes those files instead, and the manual's list of tools.
"""

import json
import pathlib
import re
import subprocess
import sys

from support import harness

TRANSCRIPTS = harness.ROOT / "test" / "golden" / "tools"
DESCRIPTIONS = harness.ROOT / "config" / "tools"
MANUAL = harness.ROOT / "man" / "fifomux-formats.7"


def reading_of(transcript, *options):
    """The tool, the role of each column, the warnings, and for each set of tags its measures' values."""
    command = [harness.BUILD / "fifomux", "-n", "m", "-s", "stdout:json", "--explain", *options, transcript.name]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=transcript.parent)
    wanted = r"^(?:m:.*?|fifomux: \S+ |fifomux: )(columns(?: of events)?: .*|read as .*|guessed.*|warning: .*)"
    said = re.findall(wanted, done.stderr, re.MULTILINE)
    series = {}
    for point in map(json.loads, done.stdout.splitlines()):
        tags = " ".join(f"{name}={value}" for name, value in point.get("tags", {}).items())
        series.setdefault(tags, {}).setdefault(point["name"][2:] or "m", []).append(str(point["value"]))
    lines = list(dict.fromkeys(said))
    for tags, measures in series.items():
        lines.append(f"[{tags}] " + " ".join(f"{name}={','.join(values)}" for name, values in measures.items()))
    return lines


def key_of(description, key):
    return re.search(rf"^{key}: (.*)$", description.read_text(), re.MULTILINE)[1]


def manual_list():
    lines = [".Bl -tag -width libbpf-funclatency -compact -offset 2n"]
    for each in sorted(DESCRIPTIONS.glob("*.yaml")):
        about = re.sub(r"(?<!\S)-", r"\\-", key_of(each, "about"))
        lines += [f".It Cm {each.stem}", about + (" (run)" if key_of(each, "checked") == "run" else "")]
    return "\n".join([*lines, ".El\n"])


class Tools(harness.Test):
    def test_transcripts(self):
        for description in sorted(DESCRIPTIONS.glob("*.yaml")):
            transcripts = sorted(TRANSCRIPTS.glob(f"{description.stem}.*txt"))
            self.assertTrue(transcripts, f"{description.name} has no transcript")
            for transcript in transcripts:
                with self.subTest(transcript.name):
                    expected = transcript.with_suffix(".read").read_text().splitlines()
                    self.assertEqual(reading_of(transcript), expected)
                    # Read in full, as the user's are, the descriptions must choose the same.
                    self.assertEqual(reading_of(transcript, "--tools", DESCRIPTIONS), expected)

    def test_the_manual_lists_them(self):
        self.assertIn(manual_list(), MANUAL.read_text())


if __name__ == "__main__":
    if not sys.argv[1:] or not sys.argv[1].endswith(".txt"):
        harness.main()
    for path in map(pathlib.Path, sys.argv[1:]):
        path.with_suffix(".read").write_text("\n".join(reading_of(path, "--tools", DESCRIPTIONS)) + "\n")
    listed = r"(?s)(?<=holds to config/tools/.\n).*?(?=\.\\. End of that list)"
    MANUAL.write_text(re.sub(listed, lambda _: manual_list(), MANUAL.read_text()))
