# vet_git FOLDER: refuse a repository whose config sends working files through a program. Git LFS is switched off.
vet_git() {
    if git -C "$1" config --name-only --get-regexp '^filter\..*\.(clean|process)$' 2>/dev/null |
        grep -Eqv '^filter\.lfs\.(clean|process)$'; then
        refuse git "$1"
    fi
}
