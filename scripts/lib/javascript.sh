# shellcheck shell=bash
# The linter and the type checker for JavaScript.

# lint_javascript SOURCE FIXTURE...: only the source has types.
lint_javascript() {
    local tools=target/javascript
    command -v npm >/dev/null || install_packages npm
    [[ -x $tools/node_modules/.bin/tsc ]] ||
        npm install --silent --prefix "$tools" eslint@9 @eslint/js@9 globals@16 typescript@5
    cat >"$tools/eslint.config.cjs" <<'END'
module.exports = [
  require("@eslint/js").configs.recommended,
  { languageOptions: { sourceType: "script", globals: require("globals").browser } },
];
END
    "$tools/node_modules/.bin/eslint" --max-warnings 0 --config "$tools/eslint.config.cjs" "$@"
    "$tools/node_modules/.bin/tsc" --allowJs --checkJs --strict --noEmit --target es2022 --lib es2022,dom,dom.iterable "$1"
}
