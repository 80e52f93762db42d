//! Asks git, inside the sandbox, what a push would send.

use super::Sandbox;
use crate::error::Result;

/// `rev-list` is used because, unlike `log`, it starts no program that the repository's settings name.
const UNPUSHED: &str =
    r#"GIT_NO_LAZY_FETCH=1 exec git -C "$folder" rev-list --format='%h %s' "$revision" --not "--remotes=$remote" --"#;
const LONGEST_LIST: usize = 256 << 10;

impl Sandbox {
    /// Lists the commits of `revision` that no remote-tracking branch of `remote` has, as `<id> <subject>`, newest first.
    pub async fn unpushed_commits(&self, folder: &str, remote: &str, revision: &str) -> Result<Vec<String>> {
        let values = [("folder", folder), ("remote", remote), ("revision", revision)];
        let output = self.script("list the commits", UNPUSHED, &values, &[], LONGEST_LIST).await?;
        Ok(String::from_utf8_lossy(&output)
            .lines()
            .filter(|line| !line.starts_with("commit "))
            .map(str::to_owned)
            .collect())
    }
}
