"""This small grammar writes English sentences with romanised Japanese translations."""

from dataclasses import dataclass
from random import Random
from typing import TypeVar

T = TypeVar("T")


def entries(text: str) -> list[tuple[str, str]]:
    """Parse `english=japanese, ...`, where `/` separates Japanese synonyms."""
    pairs = (" ".join(item.split()).split("=") for item in text.split(","))
    return [(english, japanese) for english, japanese in pairs]


# An empty synonym means that the translator may leave the word out.
PRONOUNS = entries("""i=watashi/boku/, he=kare, she=kanojo, we=watashi tachi/wareware/,
    they=kare ra/, you=anata/kimi/""")
PEOPLE = entries("""teacher=sensei/kyoushi, student=gakusei/seito, doctor=isha/ishi,
    friend=tomodachi/yuujin, mother=haha/okaa san, father=chichi/otou san,
    child=kodomo/ko, boy=shounen/otoko no ko, girl=shoujo/onna no ko,
    neighbour=tonari no hito/rinjin, writer=sakka, driver=untenshu, uncle=oji/oji san,
    lawyer=bengoshi, nurse=kangoshi, guest=kyaku/o kyaku san""")
TEXTS = entries("""book=hon, letter=tegami, report=houkoku sho/repooto,
    story=hanashi/monogatari, article=kiji, novel=shousetsu, poem=shi,
    diary=nikki, recipe=reshipi/tsukuri kata""")
FOODS = entries("""fish=sakana, cake=keeki, lunch=hiru gohan/chuushoku, apple=ringo,
    dinner=ban gohan/yuushoku, sandwich=sandoicchi, egg=tamago, meal=shokuji/ryouri""")
THINGS = entries("""car=kuruma/jidousha, bag=kaban/baggu, watch=tokei/ude dokei, key=kagi,
    umbrella=kasa, picture=e/shashin, camera=kamera, bicycle=jitensha, hat=boushi,
    ticket=kippu/chiketto, map=chizu, box=hako, chair=isu, wallet=saifu""")
PLACES = entries("""station=eki, park=kouen, library=toshokan, school=gakkou, room=heya,
    shop=mise/o mise, office=jimusho/kaisha, house=ie/uchi, town=machi, garden=niwa,
    hospital=byouin, hotel=hoteru, market=ichiba, airport=kuukou""")
DETERMINERS = entries("""the=//sono, a=, my=watashi no//boku no, his=kare no/,
    her=kanojo no/, this=kono, that=ano/sono, our=watashi tachi no/uchi no""")
PERSON_ADJECTIVES = entries("""young=wakai, old=toshi totta/nenpai no, busy=isogashii,
    kind=shinsetsu na/yasashii, famous=yuumei na, tall=se no takai""")
ADJECTIVES = entries("""new=atarashii, old=furui, small=chiisai/chiisa na,
    big=ookii/ooki na, good=ii/yoi, expensive=takai/kouka na, cheap=yasui,
    beautiful=utsukushii/kirei na, strange=hen na/kimyou na""")
TIMES = entries("""yesterday=kinou/sakujitsu, today=kyou, last night=yuube/kinou no yoru,
    last week=senshuu, this morning=kesa, last year=kyonen/sakunen,
    on sunday=nichiyoubi ni/nichiyoubi""")
ADVERBS = entries("""finally=yatto/tsuini/youyaku, quickly=sugu ni/isoide, also=mata/,
    really=hontou ni/, already=mou/sude ni, often=yoku/tabitabi, just=choudo/""")
CONJUNCTIONS = entries("because=node/kara, when=toki/toki ni, after=ato de/ato")
REPORTS = entries(
    "said=itta/ii mashita, thought=omotta/omoi mashita, heard=kiita/kiki mashita"
)

# Each group of verbs comes with the objects that it takes and their particles.
VERBS = [
    (
        entries("""read=yonda/yomi mashita, wrote=kaita/kaki mashita,
            translated=yakushita/hon'yaku shita/hon'yaku shi mashita"""),
        TEXTS,
        "o/o/",
    ),
    (
        entries("""ate=tabeta/tabe mashita, made=tsukutta/tsukuri mashita,
            ordered=tanonda/chuumon shita/chuumon shi mashita"""),
        FOODS,
        "o/o/",
    ),
    (
        entries("""bought=katta/kai mashita, found=mitsuketa/mitsuke mashita,
            lost=nakushita/nakushite shimatta, sold=utta/uri mashita,
            borrowed=karita/kari mashita, did not use=tsukawa nakatta/tsukai masen deshita,
            was looking for=sagashite ita/sagashite i mashita"""),
        THINGS,
        "o/o/",
    ),
    (
        entries("""met=atta/ai mashita, called=denwa shita/denwa o kaketa,
            spoke to=hanashikaketa/hanashikake mashita"""),
        PEOPLE,
        "ni",
    ),
    (
        entries("""went to=itta/iki mashita, came to=kita/ki mashita,
            returned to=modotta/kaetta/modori mashita"""),
        PLACES,
        "ni/e/",
    ),
]


@dataclass(eq=False)
class Chunk:
    """Holds words that translate each other. Either side may be empty."""

    english: list[str]
    japanese: list[str]


@dataclass
class Phrase:
    """Holds the same chunks in the order of each language."""

    english: list[Chunk]
    japanese: list[Chunk]

    def source(self) -> list[str]:
        return [word for chunk in self.english for word in chunk.english]

    def target(self) -> list[str]:
        return [word for chunk in self.japanese for word in chunk.japanese]

    def alignment(self) -> list[tuple[int, int]]:
        """Return the (source, target) positions of all word pairs that share a chunk."""
        sources = [chunk for chunk in self.english for _ in chunk.english]
        targets = [chunk for chunk in self.japanese for _ in chunk.japanese]
        return [
            (i, j)
            for i, source in enumerate(sources)
            for j, target in enumerate(targets)
            if source is target
        ]


NOTHING = Phrase([], [])


def join(english: list[Phrase], japanese: list[Phrase] | None = None) -> Phrase:
    """Concatenate phrases, in the same order on both sides unless two are given."""
    return Phrase(
        [chunk for part in english for chunk in part.english],
        [chunk for part in japanese or english for chunk in part.japanese],
    )


class Grammar:
    """Draws random sentence pairs.

    A positive `style` prefers the first of each word's synonyms, a negative one the last.
    """

    def __init__(self, rng: Random, style: float) -> None:
        self.rng = rng
        self.style = style

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def skewed(self, options: list[T], skew: float) -> T:
        """Draw by Zipf's law, so that some words are rare and badly estimated."""
        weights = [rank**-skew for rank in range(1, len(options) + 1)]
        return self.rng.choices(options, weights)[0]

    def word(self, english: str, synonyms: str) -> Phrase:
        chunk = Chunk(
            english.split(), self.skewed(synonyms.split("/"), self.style).split()
        )
        return Phrase([chunk], [chunk])

    def pick(self, lexicon: list[tuple[str, str]], probability: float = 1.0) -> Phrase:
        if not self.chance(probability):
            return NOTHING
        return self.word(*self.skewed(lexicon, 0.7))

    def noun_phrase(self, nouns: list[tuple[str, str]]) -> Phrase:
        adjectives = PERSON_ADJECTIVES if nouns is PEOPLE else ADJECTIVES
        body = join([self.pick(adjectives, 0.3), self.pick(nouns)])
        determiner = self.pick(DETERMINERS)
        if determiner.source() == ["a"] and body.source()[0][0] in "aeiou":
            determiner = self.word("an", "")
        return join([determiner, body])

    def postposition(self, english: str, synonyms: str, noun: Phrase) -> Phrase:
        marker = self.word(english, synonyms)
        return join([marker, noun], [noun, marker])

    def subject(self, particles: str) -> Phrase:
        noun = self.pick(PRONOUNS) if self.chance(0.45) else self.noun_phrase(PEOPLE)
        return join([noun, self.word("", particles)]) if noun.target() else noun

    def clause(self, subject_particles: str, detail: float) -> Phrase:
        """Make a clause, with each optional part present with probability `detail`."""
        verbs, nouns, particles = self.rng.choice(VERBS)
        subject = self.subject(subject_particles)
        verb = self.pick(verbs)
        if subject.source() in (["we"], ["they"], ["you"]):
            words = verb.english[0].english
            if words[0] == "was":
                words[0] = "were"
        patient = self.postposition("", particles, self.noun_phrase(nouns))
        adverb = NOTHING if len(verb.source()) > 2 else self.pick(ADVERBS, detail / 2)
        time = self.pick(TIMES, detail)
        place = company = NOTHING
        if nouns is not PLACES and self.chance(detail):
            preposition = self.rng.choice(["at", "in"])
            place = self.postposition(preposition, "de", self.noun_phrase(PLACES))
        if self.chance(detail / 2):
            company = self.postposition(
                "with", "to/to issho ni", self.noun_phrase(PEOPLE)
            )

        # Japanese fixes only the verb's place, so the source cannot predict the rest.
        opening = [time, subject] if self.chance(0.3) else [subject, time]
        middle = [company, place, adverb, patient]
        if self.chance(0.25):
            self.rng.shuffle(middle)
        return join(
            [subject, adverb, verb, patient, company, place, time],
            [*opening, *middle, verb],
        )

    def statement(self) -> Phrase:
        kind = self.rng.random()
        if kind < 0.6:
            return self.clause("wa/ga/", 0.5)
        inner = self.clause("ga/wa", 0.15)
        if kind < 0.75:
            speaker = self.subject("wa/ga/")
            verb = self.pick(REPORTS)
            quote = self.postposition("that", "to", inner)
            return join([speaker, verb, quote], [speaker, quote, verb])
        main = self.clause("wa/ga/", 0.15)
        conjunction = self.pick(CONJUNCTIONS)
        japanese = [inner, conjunction, self.word("", ",/"), main]
        if self.chance(0.5):
            return join([conjunction, inner, self.word(",", ""), main], japanese)
        return join([main, conjunction, inner], japanese)

    def sentences(self, count: int) -> list[Phrase]:
        """Return pairs whose sources are distinct and have 6 to 16 tokens."""
        found: dict[tuple[str, ...], Phrase] = {}
        while len(found) < count:
            ending = self.word("", "yo/no da/ne") if self.chance(0.2) else NOTHING
            sentence = join([self.statement(), ending, self.word(".", ".")])
            if 6 <= len(sentence.source()) <= 16:
                found.setdefault(tuple(sentence.source()), sentence)
        return list(found.values())
