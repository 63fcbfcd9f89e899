"""Write synthetic BIDS-style directory trees."""


def write_files(root, files):
    """Write `files`, a mapping of relative path to text, replacing commas with tabs."""
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text.replace(",", "\t"))
    return root


def make_t1_file(subject, session="", entities=""):
    """Return a `write_files` mapping for one empty T1w image."""
    names = [f"sub-{subject}", *([f"ses-{session}"] if session else [])]
    return {f"{'/'.join(names)}/anat/{'_'.join(names)}{entities}_T1w.nii.gz": ""}
