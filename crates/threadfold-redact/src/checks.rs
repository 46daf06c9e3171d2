//! The checks that tell personal numbers from other numbers of the same shape.

fn digits(text: &str) -> Vec<u32> {
    text.chars().filter_map(|c| c.to_digit(10)).collect()
}

pub fn card(text: &str) -> bool {
    let d = digits(text);
    let luhn = d.iter().rev().enumerate().map(|(i, &n)| if i % 2 == 1 { n * 2 % 10 + n / 5 } else { n });
    (13..=19).contains(&d.len()) && luhn.sum::<u32>().is_multiple_of(10)
}

pub fn iban(text: &str) -> bool {
    let values: Vec<u32> = text.chars().filter_map(|c| c.to_digit(36)).collect();
    let fold = |rest: u32, &n: &u32| (rest * if n < 10 { 10 } else { 100 } + n) % 97;
    (15..=34).contains(&values.len()) && values[4..].iter().chain(&values[..4]).fold(0, fold) == 1
}

pub fn phone(text: &str) -> bool {
    (9..=15).contains(&digits(text).len())
}

pub fn ssn(text: &str) -> bool {
    text.len() == 11 && !matches!(&text[..3], "000" | "666") && &text[4..6] != "00" && &text[7..] != "0000"
}

pub fn nino(text: &str) -> bool {
    text.len() >= 9 && !matches!(&text[..2], "BG" | "GB" | "KN" | "NK" | "NT" | "TN" | "ZZ")
}

pub fn dni(text: &str) -> bool {
    let number = digits(text).iter().fold(0, |number, n| number * 10 + n);
    text.ends_with(char::from(b"TRWAGMYFPDXBNJZSQVHLCKE"[number as usize % 23]))
}

pub fn cpf(text: &str) -> bool {
    let d = digits(text);
    let check = |n: usize| d[..n].iter().rev().zip(2..).map(|(d, weight)| d * weight).sum::<u32>() * 10 % 11 % 10;
    d.len() == 11 && d.iter().any(|&n| n != d[0]) && check(9) == d[9] && check(10) == d[10]
}

pub fn resident_id(text: &str) -> bool {
    text.chars().fold(0, |sum, c| (sum * 2 + c.to_digit(10).unwrap_or(10)) % 11) == 1
}
