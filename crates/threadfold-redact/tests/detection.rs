use threadfold_redact::{Found, Personal::*, Policy, credentials};

fn texts(text: &str, found: Vec<Found>) -> Vec<&str> {
    assert!(found.windows(2).all(|w| w[0].range.end <= w[1].range.start));
    found.into_iter().map(|f| &text[f.range]).collect()
}

fn escaped(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n")
}

/// Checks `template`, with `secret` for its `§`, as it is and inside one and two JSON strings.
fn finds(template: &str, secret: &str) {
    let (mut text, mut secret) = (template.replace('§', secret), secret.to_owned());
    for _ in 0..3 {
        assert_eq!(texts(&text, credentials(&text)), [&secret], "{text}");
        (text, secret) = (format!("{{\"a\":\"{}\"}}", escaped(&text)), escaped(&secret));
    }
}

fn everything() -> Policy {
    Policy::new(&[Email, Phone, Card, Iban, NationalId], &[r"EMP-\d+|x*".into()], &["Ann".into(), "王伟".into()])
        .unwrap()
}

#[test]
fn provider_keys() {
    let prefixes = "sk- sk-proj- sk-ant-api03- AKIA ghp_ xoxb- sk_live_ AIza hf_ glpat- npm_ eyJhbGciOiJ9.eyJ9.";
    for prefix in prefixes.split(' ') {
        for template in ["§", "use §.", "这是§请保存", "a\n§\nb", "{\"x\": \"§\"}"] {
            finds(template, &format!("{prefix}{}0", "EXAMPLE".repeat(5)));
        }
    }
}

#[test]
fn named_secrets() {
    let templates = "password: §|DB_PASSWORD=§\nX=1|{\"api_key\": \"§\"}|my password is §.|我的密码是§，谢谢|\
        postgres://app:§@db/x|https://h.test/?token=§&a=1|-H \"Authorization: Bearer §\"|Authorization: Basic §|\
        apiKey = '§'|--password § -v|**Password:** §|The password for the db is §, ok|password: str = \"§\"|\
        the password is actually §|my password's §";
    for template in templates.split('|') {
        finds(template, &["hunter", "22"].concat());
    }
    finds("password = \"§\"", r#"a\"b\\"#);
    finds("my password is §", "swordfish");
    finds("password: §\nuser: ann", "purple otter winter kettle");
    finds("token=§ x", &"a1".repeat(500));
}

#[test]
fn private_keys() {
    let edge = |word| format!("-----{word} RSA {} KEY-----", "PRIVATE");
    let cut = format!("{}\n{}\nAb1", edge("BEGIN"), "Ab1/".repeat(16));
    finds("§", &cut);
    finds("key:\n§\n\nWhy does it fail?", &cut);
    finds("private_key: §\nthanks", &format!("{cut}\n{}", edge("END")));
    assert_eq!(credentials(&format!("It starts with {} as usual.", edge("BEGIN"))), []);
}

#[test]
fn not_secrets() {
    let lines = "max_tokens=4096|password = os.environ[\"X\"]|token: string|password: [SECRET_1a2b3c]|\
        a://u:[SECRET_1a2b3c]@h|Authorization: Bearer [SECRET_1a2b3c]|Authorization: Bearer ${token}|password=password|\
        input(\"Password: \")|my password is wrong|apiKey: this.config.apiKey,|PWD=/home/a1|API_KEY=$KEY|\
        task-management-system-2024010199|next_page_token=abc123def456|http://h:80/a@b|call_Ab12Cd34Ef56Gh78|\
        123e4567-e89b-12d3-a456-426614174000|\"api_key\": \"OPENAI_API_KEY\"|the secret is patience|\
        password: must be at least eight characters|my password's wrong|Monthly pass: $100/month|\"API_KEY=\"+config.Key";
    for line in lines.split('|') {
        assert_eq!(credentials(line), [], "{line}");
    }
}

#[test]
fn personal_data() {
    let policy = everything();
    for (kind, values) in [
        ("EMAIL", "a.b+c@mail.test"),
        ("PHONE", "+44 20 7946 0958|(415) 555-0132|020 7946 0958|13800138000|06 12 34 56 78"),
        ("CARD", "4111 1111 1111 1111|378282246310005"),
        ("IBAN", "GB82 WEST 1234 5698 7654 32|BE68 5390 0754 7034"),
        ("NATIONAL_ID", "123-45-6789|AB 12 34 56 C|12345678Z|529.982.247-25|11010519491231002X"),
        ("VALUE", "EMP-12|aNN|王伟"),
    ] {
        for value in values.split('|') {
            for text in [format!("is {value} then"), format!("是{value}。"), format!(r"a\n{value}\n")] {
                let found = policy.find(&text);
                assert_eq!(texts(&text, found.clone()), [value]);
                assert_eq!(found[0].kind, kind);
            }
        }
    }
    let plain = "2024-05-15 01-02-2024 1715785200 4111 1111 1111 1112 ORD-13800138000 Anna 12345678A [VALUE_1a]";
    assert_eq!(policy.find(plain), []);
    assert!(Policy::default().is_empty() && !policy.is_empty());
    assert!(Policy::new(&[], &["(a".into()], &[]).err().unwrap().contains("`(a`"));
}

#[test]
fn any_mixture_gives_valid_ranges() {
    let pieces =
        "password|token|密码|=|:| is |\"|\\|'| |\n|é|中|://|@|a1|4111|+|-|.|sk-|-----BEGIN PRIVATE| KEY-----|%2|&";
    let (pieces, policy, mut seed): (Vec<_>, _, u64) = (pieces.split('|').collect(), everything(), 1);
    for _ in 0..20_000 {
        let mut piece = |_| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            pieces[(seed >> 33) as usize % pieces.len()]
        };
        let text: String = (0..24).map(&mut piece).collect();
        texts(&text, credentials(&text));
        texts(&text, policy.find(&text));
    }
}
