"""Find, complete and correct the column that says which scans are one person's."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import starmap

from fcdash.formatting import format_count, format_list
from fcdash.io.import_log import ImportLog
from fcdash.io.participants.columns import (
    convert_column,
    convert_to_categorical,
    is_blank,
)
from fcdash.io.participants.identifiers import (
    ScanNameIndex,
    contains_tokens,
    strip_prefix,
    tokenize,
)
from fcdash.io.participants.people import infer_people
from fcdash.io.participants.table import Columns
from fcdash.io.vocabulary import (
    deduplicate_names,
    matches_name,
    parse_bids_entities,
)

GENERIC_ID = "id|name|code"
MAX_CHANGED_FRACTION = 0.2  # of the IDs that two tables or sites share, if they are the same people


def find_repeated_id_column(columns: Columns, id_column: str, scans: list[str]) -> str | None:
    """Return a column of IDs that are in the scan names and that several scans share."""
    for name in columns:
        if name == id_column or matches_name(name, GENERIC_ID):
            pairs = [pair for pair in zip(scans, columns[name], strict=True) if pair[1]]
            is_in_names = name == id_column or all(starmap(contains_tokens, pairs))
            if is_in_names and len({cell for _, cell in pairs}) < len(pairs):
                return name
    return None


def fill_person_ids(people: list[str], paths: Mapping[str, str], *, is_in_names: bool) -> list[str]:
    """Give scans without a row a person ID too, so that folds never split a person."""
    subjects = [parse_bids_entities(f"{path}/{scan}").get("sub") for scan, path in paths.items()]
    if is_in_names and not all(subjects) and not all(people):  # no row for this scan's session
        ids = list(dict.fromkeys(people))
        rows = ScanNameIndex(paths).find_rows(ids)
        people = [
            ids[rows[scan][0]] if not person and len(rows.get(scan, ())) == 1 else person
            for scan, person in zip(paths, people, strict=True)
        ]
    first_spellings: dict[tuple, str] = {}  # 02 and sub-02, in the rows of one BIDS subject
    people = [
        first_spellings.setdefault((subject, strip_prefix(tokenize(person))), person)
        if subject
        else person
        for subject, person in zip(subjects, people, strict=True)
    ]
    person_by_subject = {subject: f"sub-{subject}" for subject in subjects if subject}
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for subject, person in zip(subjects, people, strict=True):
        spellings[person.casefold()][person] += 1
        if subject and not is_blank(person):
            person_by_subject[subject] = person
    return [
        person_by_subject.get(subject or "", scan)
        if is_blank(person)
        else spellings[person.casefold()].most_common(1)[0][0]
        for person, subject, scan in zip(people, subjects, paths, strict=True)
    ]


def log_repeated_subjects(paths: Mapping[str, str], log: ImportLog) -> None:
    """Note subject labels that occur in several directories, which may be sites or visits."""
    directories = defaultdict(set)
    for path in filter(None, paths.values()):
        parent = path[: path.find("sub-") + 1].rpartition("/")[0]
        subject = parse_bids_entities(path).get("sub")
        if subject and "ses" not in parse_bids_entities(parent):
            directories[f"sub-{subject}"].add(parent)
    if subjects := [subject for subject, parents in directories.items() if len(parents) > 1]:
        log.notes.append(
            f"Scans of {format_list(subjects, 3)} are in several directories, and count as one "
            "person's. If they are not, set person to none."
        )


def distinguish_people(
    columns: Columns, roles: Mapping[str, str | None], role: str, log: ImportLog
) -> None:
    """Prefix person IDs with the group of `role`, if groups use them for people of another sex."""
    person, column, sex = roles["person"], roles[role], roles["sex"]
    if not (person and column and sex) or len(set(people := columns[person])) == len(people):
        return
    groups, sexes = (
        convert_to_categorical(name, columns[name], ImportLog()).fillna("").tolist()
        for name in (column, sex)
    )
    sexes_by_person: dict[str, dict[str, str]] = defaultdict(dict)
    for identifier, group, value in zip(people, groups, sexes, strict=True):
        if group and value:
            sexes_by_person[identifier][group] = value
    shared = {key: by_group for key, by_group in sexes_by_person.items() if len(by_group) > 1}
    changed = [key for key, by_group in shared.items() if len(set(by_group.values())) > 1]
    # More than two levels may be two codings, such as M at one site and 1 at another.
    is_one_coding = len(set(sexes) - {""}) == 2
    if is_one_coding and len(changed) > max(1, MAX_CHANGED_FRACTION * len(shared)):
        log.notes.append(
            f"IDs such as {changed[0]} recur with another {column} and {sex}, and count as "
            f"different people. If they are not, set person to {person}."
        )
        columns[person] = [
            "/".join(filter(None, pair)) for pair in zip(groups, people, strict=True)
        ]


def infer_person_column(
    columns: Columns, roles: Mapping[str, str | None], scans: list[str], log: ImportLog
) -> str | None:
    """Add a person column if IDs differ only in a run, session or condition. Return the role."""
    column = roles["person"]
    ids = columns[column] if column else scans
    if len(set(ids)) < len(ids):  # the column already groups scans
        return column
    sexes = None
    if sex := roles["sex"]:  # neither a missing value nor another spelling is a second sex
        sexes = convert_column(sex, columns[sex], "sex", ImportLog()).fillna("").tolist()
    people = infer_people(ids, sexes, has_families=bool(roles["family"]))
    if people == ids:
        return column
    column = deduplicate_names([*columns, "person"])[-1]
    columns[column] = people
    example = Counter(people).most_common(1)[0][0]
    example_scans = [scan for scan, person in zip(scans, people, strict=True) if person == example]
    log.notes.append(
        f"The names show {format_count(len(set(people)), 'person', 'people')} with repeated scans, "
        f"such as {format_list(example_scans, 3)}. If that is wrong, set person to another column "
        "or to none."
    )
    return column
