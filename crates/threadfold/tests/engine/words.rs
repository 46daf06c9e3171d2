//! Seeded text. Word frequencies fall off as in real language, so the vocabulary keeps growing with the text.

use fastrand::Rng;

const COMMON: &str = "the of and to a in is that for it on with as was we be at this from or by have but they \
    which one all were when there can an their each about how up out then them these some would into has more two \
    time could make than first been its who now long down day did get come made may part over new take only little \
    work place year back give most very after thing name good great where help through much before line right too \
    order invoice server branch report customer account delivery schedule meeting release database network payment \
    warehouse contract flight booking module function request response cache index query table column field version \
    checked moved updated failed shipped reviewed measured opened closed compared started finished returned changed \
    slow large early recent regional weekly internal shared pending final second older separate current remote local";
const SYLLABLES: [&str; 24] = [
    "an", "ber", "con", "del", "er", "for", "gra", "hol", "in", "ject", "ker", "lan", "ment", "nor", "or", "pro",
    "quin", "re", "sta", "ter", "un", "ver", "wood", "ing",
];
const CJK: [&str; 16] = [
    "订单",
    "已经",
    "发货",
    "仓库",
    "客户",
    "地址",
    "会议",
    "数据库",
    "注文を",
    "確認しました",
    "東京の",
    "倉庫から",
    "配送",
    "주문을",
    "확인했습니다",
    "🧦",
];

pub struct Words {
    pub rng: Rng,
    common: Vec<&'static str>,
}

impl Words {
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), common: COMMON.split(' ').collect() }
    }

    pub fn word(&mut self) -> String {
        let mut rank = 8000_f64.powf(self.rng.f64().powf(1.4)) as usize - 1;
        if let Some(word) = self.common.get(rank) {
            return (*word).into();
        }
        let mut word = String::new();
        while rank > 0 {
            word += SYLLABLES[rank % SYLLABLES.len()];
            rank /= SYLLABLES.len();
        }
        word
    }

    pub fn path(&mut self) -> String {
        format!("src/{}/{}_{}.rs", self.word(), self.word(), self.rng.u16(..1000))
    }

    pub fn sentence(&mut self) -> String {
        let mut words: Vec<String> = (0..self.rng.usize(5..18)).map(|_| self.word()).collect();
        words[0][..1].make_ascii_uppercase();
        match self.rng.u8(..10) {
            0 => words.push(format!("{}-{}", self.rng.uppercase(), self.rng.u32(1000..100_000))),
            1 => words.push(format!("${}.{:02}", self.rng.u16(..900), self.rng.u8(..100))),
            2 => words.push(self.path()),
            _ => {}
        }
        words.join(" ") + "."
    }

    pub fn prose(&mut self, sentences: usize) -> String {
        (0..sentences).map(|_| self.sentence()).collect::<Vec<_>>().join(" ")
    }

    pub fn cjk(&mut self, sentences: usize) -> String {
        let sentence =
            |_| (0..self.rng.usize(4..12)).map(|_| CJK[self.rng.usize(..CJK.len())]).collect::<String>() + "。";
        (0..sentences).map(sentence).collect()
    }

    /// Like the output of a search.
    pub fn listing(&mut self, lines: usize) -> String {
        let line = |_| format!("{}:{}: {} {}", self.path(), self.rng.u16(1..2000), self.word(), self.word());
        (0..lines).map(line).collect::<Vec<_>>().join("\n")
    }

    /// Like the answer of an API.
    pub fn records(&mut self, records: usize) -> String {
        let record = |_| serde_json::json!({"id": self.rng.u32(..), "name": self.word(), "note": self.sentence()});
        serde_json::Value::from_iter((0..records).map(record)).to_string()
    }
}
