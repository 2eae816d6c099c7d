"""What a column's name says of it: that it numbers rows, identifies people, or is a real category."""

import re

_NUMBER = "(id|no|nr|num|number|code|key|name|ref)"
_PERSON = (
    "(patient|pat|pt|subject|subj|participant|respondent|person|individual|customer|cust|client|user|member"
    "|employee|student|pupil|donor|child|volunteer|applicant|borrower|proband|paciente|paziente|sujet|kunde)"
)
_PEOPLE = re.compile(
    rf"({_PERSON} ?{_NUMBER}?|{_NUMBER} ?{_PERSON}|u?subjid|pid|mrn|ssn|nhs ?{_NUMBER}"
    r"|(full|first|last|family|given|sur) ?name|e ?mail( address)?|(tele)?phone( number)?)"
)
_ROWS = re.compile(
    rf"(unnamed \d+|index|idx|level 0|row ?names?|key|no|nr|#|obs|seq|counter|s ?no|sr ?no"
    rf"|(row|line|serial) ?{_NUMBER}?|(case|record|sample) ?{_NUMBER})"
)
_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier", "mrn"}
_THINGS = """
    category cat type kind class group
    postcode postal zip zipcode plz fips city town village district county region state province country area
    neighborhood neighbourhood site station airport route origin dest destination
    shop store branch school hospital clinic ward department company firm employer team
    product item sku brand make model ticker batch lot plate course
    species variety strain gene compound drug icd diagnosis diag occupation job title language
    year season quarter month week period
"""
_CATEGORY = re.compile(rf"\b(post code|{'|'.join(_THINGS.split())})( {_NUMBER}| \d+)*$")
# Rules out names such as "gene 7" at a glance, which counts in a table of 100,000 columns.
_MAY_END_IN_DIGIT = re.compile(r"(?i:id|unnamed|level)")


def words_of(name: str) -> str:
    """PatientID, patient_id and "Patient ID" are all "patient id"."""
    return " ".join(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*|\d+", name)) or name


def names_people(name: str) -> bool:
    return bool(_PEOPLE.fullmatch(words_of(name)))


def names_an_identifier(name: str) -> bool:
    """Whether it is named as one of anything: people, rows or orders."""
    if name[-1:].isdigit() and not _MAY_END_IN_DIGIT.search(name):
        return False
    words = words_of(name)
    ends = {words.partition(" ")[0], words.rpartition(" ")[2]}
    return bool(ends & _ID_WORDS or _PEOPLE.fullmatch(words) or _ROWS.fullmatch(words))


def names_a_category(name: str) -> bool:
    """By its last word but for "code" and the like: "store id" does, and "store sales" does not."""
    return bool(_CATEGORY.search(words_of(name)))
