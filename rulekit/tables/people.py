"""Which headings stand over people's names and numbers."""

import re
import unicodedata


def words_of(heading: str) -> list[str]:
    """In lower case, parted at punctuation and within camelCase."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2}|[A-Z]{2}$)", " ", heading.replace("'", ""))
    return [word.lower() for word in re.findall(r"[^\W_]+", spaced)]


def plain_words(text: str) -> list[str]:
    """In lower case, and without the accents of Latin letters."""
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
    return words_of(unicodedata.normalize("NFC", bare))


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(plain_words(text))


#: In a heading, any of these means a name or an address, unless it is that of a thing.
_NAME = vocabulary(
    "name names surname forename firstname lastname fullname nickname username studentname fname lname initials "
    "email mail login userid vorname nachname familienname benutzername nom prénom courriel nombre nombres apellido "
    "apellidos correo nome cognome sobrenome apelido naam voornaam achternaam namn förnamn efternamn navn fornavn "
    "etternavn efternavn nimi etunimi sukunimi imię nazwisko jméno příjmení meno priezvisko név vezetéknév keresztnév "
    "nume prenume ime prezime vardas pavardė adı soyad soyadı isim nama jina tên имя фамилия отчество фио ім'я "
    "прізвище піб όνομα επώνυμο ονοματεπώνυμο اسم الاسم نام שם 이름 성명"
)
#: The same, in scripts that `words_of` cannot part into words.
_NAME_WITHIN = re.compile("姓名|氏名|名前|名字|^[姓名]$|学号|學號|学籍番号|邮箱|メール|학번|ชื่อ|नाम|নাম")
THING = vocabulary(
    "school class course section group subject module unit programme program department faculty campus team house "
    "term semester year month day week test exam assignment task item topic city town region state country district "
    "product brand category type model species company site status provider domain schule klasse kurs fach gruppe "
    "école classe cours groupe matière escuela colegio curso grupo asignatura escola turma scuola corso"
)
#: A heading made only of these and of `_NUMBERING` names a person.
PERSON = vocabulary(
    "student pupil learner candidate participant applicant child person who user patient customer client employee "
    "respondent author teacher tutor instructor lecturer marker grader examiner advisor adviser supervisor "
    "schüler schülerin studentin lehrer lehrerin lehrkraft élève étudiant enseignant professeur alumno alumna "
    "estudiante profesor docente aluno aluna estudante professor studente alunno allievo leerling elev oppilas uczeń "
    "žák tanuló öğrenci siswa murid ученик учащийся студент учитель учень μαθητής طالب الطالب תלמיד 学生 學生 生徒 학생"
)
_NUMBERING = vocabulary("id no nr num number code nummer numero n sis roll")
_NUMBER_OF_A_PERSON = re.compile(
    r"(student|pupil|user|learner|candidate|schuler|matrikel|roll)(id|no|nr|number|nummer)"
    r"|s?id|uid|upn|ssn|dni|matricul[ae]|matricola|(tele)?phone(no|number)?"
)
#: Even in a short table, so many rows may be of one name or one person.
_MOST_NAMESAKES = 3
#: Someone other than the person whom the row is about.
_SOMEONE_ELSE = vocabulary(
    "partner teammate peer reviewer parent guardian mother father contact referee teacher tutor instructor lecturer "
    "marker grader examiner advisor adviser supervisor lehrer lehrerin lehrkraft enseignant professeur profesor docente"
)


def heads_people(heading: str) -> bool:
    """Whether a column with this heading would hold people's names or numbers."""
    words = plain_words(heading)
    is_a_name = bool(_NAME.intersection(words) or _NAME_WITHIN.search(heading))
    return THING.isdisjoint(words) and (is_a_name or means_a_person(words))


def means_a_person(words: list[str]) -> bool:
    rest = set(words) - _NUMBERING
    return bool(rest and rest <= PERSON) or bool(_NUMBER_OF_A_PERSON.fullmatch("".join(words)))


def heads_an_id(heading: str) -> bool:
    words = plain_words(heading)
    is_numbered = "id" in words or (means_a_person(words) and not PERSON.issuperset(words))
    return is_numbered and THING.isdisjoint(words)


def is_widely_shared(values: int, rows: int) -> bool:
    """Whether so few values in so many rows are categories, whatever their heading. Namesakes are far rarer."""
    return rows > values * max(values, _MOST_NAMESAKES)


def heads_someone_else(heading: str) -> bool:
    return not _SOMEONE_ELSE.isdisjoint(plain_words(heading))
