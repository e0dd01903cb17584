"""What `buildcfg verify` does, in this process."""

from buildcfg.verify.trials import check_subject


def check_subjects(subjects, device, **options):
    """Checks them all, and reports every one that fails."""
    assert subjects, "there is no instance to check"
    faults = {each.id: check_subject(each, device, **options).fault for each in subjects}
    failures = [f"{name}: {fault}" for name, fault in faults.items() if fault]
    assert not failures, f"{len(failures)} of {len(subjects)} failed:\n" + "\n".join(failures)
