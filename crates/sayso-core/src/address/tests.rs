use super::*;

fn check(policy: &AddressPolicy, host: &str) -> Result<(), Blocked> {
    policy.check_url(&format!("http://{host}/").parse().unwrap())
}

#[test]
fn private_addresses_are_blocked_in_every_spelling() {
    let hosts = "127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 0 10.0.0.1 172.31.255.255 192.168.1.1 100.64.0.1 \
        169.254.1.1 198.18.0.1 224.0.0.1 255.255.255.255 １２７.0.0.1 example.com@127.0.0.1 [::] [::1] [fe80::1] \
        [fc00::1] [ff02::1] [::ffff:10.0.0.1] [::10.0.0.1] [::ffff:0:10.0.0.1] [64:ff9b::10.0.0.1] [64:ff9b:1::1] \
        [2002:a00:1::] [2001::1] [2001:db8::1] [2600::5efe:10.0.0.1] localhost LOCALHOST. a.localhost db.internal nas.lan";
    for host in hosts.split(' ') {
        assert!(matches!(check(&AddressPolicy::default(), host), Err(Blocked::Private(_))), "{host}");
    }
}

#[test]
fn public_addresses_pass() {
    let hosts = "example.com milan local.example.com 172.32.0.1 100.128.0.1 [2600::1] [::ffff:11.0.0.1] \
        [64:ff9b::11.0.0.1] [2002:b00:1::]";
    for host in hosts.split(' ') {
        assert_eq!(check(&AddressPolicy::default(), host), Ok(()), "{host}");
    }
    assert_eq!(AddressPolicy::default().check_url(&"ftp://example.com".parse().unwrap()), Err(Blocked::Scheme));
}

#[test]
fn exceptions_are_exact() {
    let policy = AddressPolicy::new("Wiki.corp, 127.0.0.1 ::1", "10.1.0.0/16,192.168.0.7").unwrap();
    let opens = |host, address: &str| policy.check_resolved(host, address.parse().unwrap()).is_ok();
    assert!(opens("wiki.corp.", "10.9.0.1") && opens("any.example", "::ffff:10.1.2.3"));
    assert!(!opens("a.wiki.corp", "10.9.0.1") && !opens("any.example", "127.0.0.1"));
    let hosts = ["127.0.0.1:80", "[::1]", "192.168.0.7", "127.0.0.2", "192.168.0.8"];
    assert_eq!(hosts.map(|host| check(&policy, host).is_ok()), [true, true, true, false, false]);
}

#[test]
fn nothing_opens_a_metadata_address() {
    let policy = AddressPolicy::new("169.254.169.254,metadata.google.internal,wiki.corp", "0.0.0.0/0,::/0").unwrap();
    let hosts = "169.254.169.254 0xa9fea9fe 100.100.100.200 168.63.129.16 [fd00:ec2::254] [::ffff:a9fe:a9fe] \
        [::a9fe:a9fe] [64:ff9b::a9fe:a9fe] [64:ff9b:1:a9fe:a9:fe00::] [2002:a9fe:a9fe::] [2001::5601:5601] \
        metadata.google.internal.";
    for host in hosts.split(' ') {
        assert!(matches!(check(&policy, host), Err(Blocked::Metadata(_))), "{host}");
    }
    assert!(matches!(policy.check_resolved("wiki.corp", [169, 254, 169, 254].into()), Err(Blocked::Metadata(_))));
}

#[test]
fn a_wrong_list_says_why() {
    for host in ["*.corp", "http://wiki", "wiki:80", "10.0.0.0/8"] {
        assert_eq!(AddressPolicy::new(host, "").unwrap_err(), PolicyError::Host(host.into()));
    }
    assert_eq!(AddressPolicy::new("", "10.0.0.0/33").unwrap_err(), PolicyError::Network("10.0.0.0/33".into()));
    assert!(AddressPolicy::new(&"a,".repeat(ENTRY_LIMIT), "").is_ok());
    assert_eq!(AddressPolicy::new(&"a,".repeat(ENTRY_LIMIT + 1), "").unwrap_err(), PolicyError::TooMany(ALLOW_HOSTS));
}
