use formats::ReadError;
use formats::model::{self, ModelFile, ReadOptions};
use mdp_core::finite::{FiniteMdp, Objective};

use crate::{assert_rejected, read_temporary_file};

const HEADER: &str = "state,action,next_state,probability,reward\n";
pub const MACHINE: &str = "state,action,next_state,probability,reward,terminal
working,run,working,0.75,1200.5,0
working,run,broken,0.25,-2.5,0
broken,repair,working,1,-1500,0
broken,scrap,broken,1,0,1
";

fn read_file(content: impl AsRef<[u8]>) -> Result<ModelFile, ReadError> {
    read_temporary_file("model.csv", content, model::read)
}

fn read_table(content: impl AsRef<[u8]>) -> Result<FiniteMdp, ReadError> {
    read_file(content).map(|file| file.mdp)
}

fn read_rows(rows: &str) -> Result<FiniteMdp, ReadError> {
    read_table(format!("{HEADER}{rows}"))
}

#[test]
fn a_clean_table_is_read_as_written() {
    let mdp = read_table(MACHINE).unwrap();
    assert_eq!(mdp.rewards(), [0.75 * 1200.5 - 0.25 * 2.5, -1500.0, 0.0]);
    assert_eq!((mdp.legal_actions(0), mdp.legal_actions(1)), (&[0][..], &[1, 2][..]));
    assert!(
        mdp.outcomes(2).all(|outcome| outcome.terminal) && !mdp.outcomes(1).any(|outcome| outcome.terminal)
    );
    assert_eq!(read_table(MACHINE.replace("reward", "cost")).unwrap().objective(), Objective::Cost);
}

#[test]
fn spreadsheets_give_the_same_model() {
    let german = MACHINE.replace(',', ";").replace('.', ",");
    let variants = [
        MACHINE.replace(',', "\t").replace('\n', "\r\n"),
        MACHINE.replace(',', " , ").replace('\n', "\r"),
        MACHINE.replace(',', ";").replace("1500", "1,500"),
        MACHINE.replace("-1500", "\"($1,500)\"").replace("0.75", "75%").replace("0.25", "1/4"),
        MACHINE
            .replace("probability", "Probability (%)")
            .replace("0.75", "75")
            .replace("0.25", "25")
            .replace(",1,", ",100,"),
        MACHINE.replace("next_state", "Next State").replace(",0\n", ",FALSE\n").replace(",1\n", ",True"),
        MACHINE.replace('\n', ",,\n,,,\n\n# checked\n").replace("-2.5", "−2.5"),
        format!("\u{feff}Machine, by state; 2024\n\n{MACHINE}{}", MACHINE.lines().next().unwrap()),
        format!("sep=;\n{}", german.replace("1200", "1.200").replace("1500", "1.500")),
        german.replace(';', "\t").replace("1200", "1\u{a0}200").replace("1500", "1.500"),
        MACHINE.replace("-1500", "\" CHF -1'500.00 \"").replace(",1,0,1", ",1, CHF -   ,1"),
        MACHINE.replace("-1500", "\" $(1,500.00)\"").replace(",1,0,1", ",1, $-   ,1"),
        MACHINE.replace("-2.5", "2.5-").replace("0.75", "０．７５"),
        MACHINE.replace("terminal\n", "terminal\n,,,-,EUR,\n") + "Total,,,3,-302,\n```",
        MACHINE.replace(',', "   "),
        MACHINE.replace("terminal", "Absorbing?"),
        MACHINE.replace("terminal", "isEpisodeEnd"),
        format!("# {MACHINE}#broken,wait,broken,1,5,0\n# spare,wait,broken,1,5,0"),
        MACHINE.lines().map(|line| line.rsplit(',').collect::<Vec<_>>().join(",") + "\n").collect(),
    ];
    let clean = read_table(MACHINE).unwrap();
    for variant in &variants {
        assert_eq!(read_table(variant).unwrap(), clean, "{variant}");
    }
    let utf16: Vec<u8> = format!("\u{feff}{MACHINE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read_table(utf16).unwrap(), clean);
}

#[test]
fn an_accent_is_the_same_in_either_encoding() {
    assert_eq!(read_rows("caf\u{e9},x,cafe\u{301},1,0").unwrap().states(), 1);
}

#[test]
fn names_that_are_equal_as_numbers_stay_apart() {
    let names = ["s7", "s07", "s+7", "7", "s", "s99999999999999999999", "s4000000000"];
    let table = names.map(|name| format!("{name},x,{name},0.5,0\n")).concat().repeat(2);
    assert_eq!(read_rows(&table).unwrap().state_names(), &names.into_iter().collect());
}

#[test]
fn repeated_rows_add_up() {
    assert_eq!(read_rows("a,x,a,0.25,4\nb,x,a,1,0\na,x,a,0.75,8").unwrap().rewards(), [7.0, 0.0]);
}

#[test]
fn only_rounding_may_explain_a_sum() {
    let sum = |cells: &[&str]| read_rows(&cells.iter().map(|p| format!("a,x,a,{p},0\n")).collect::<String>());
    for cells in [["0.7", "0.2", "0.1"], ["0.34", "0.56", "0.1"], ["0.333"; 3], ["33%"; 3], ["3.33E-01"; 3]] {
        let total: f64 = sum(&cells).unwrap().outcomes(0).map(|outcome| outcome.probability).sum();
        assert!((total - 1.0).abs() < 1e-15, "{cells:?}");
    }
    assert_rejected(sum(&["0.7", "0.2"]), "state `a`, action `x` sum to 0.9,");
    assert_rejected(sum(&["0.330"; 3]), "sum to 0.99,");
    assert_rejected(sum(&["0.90", "0.09"]), "sum to 0.99, not 1; add the missing outcome or");
    assert_rejected(sum(&["0.95", "0.04999"]), "`--rescale`");
    let options = ReadOptions { rescale: true, ..ReadOptions::default() };
    let weights = format!("{HEADER}a,x,a,3,4\na,x,a,1,8");
    let file =
        read_temporary_file("model.csv", weights, |path| model::load(path, &Default::default(), &options))
            .unwrap();
    assert_eq!((file.mdp.rewards(), &*file.notes[0].code), (&[5.0][..], "rescaled"));
}

#[test]
fn errors_name_their_line_and_cause() {
    for line_end in ["\n", "\r\n"] {
        let read_invalid =
            |text: &str| read_table(format!("{HEADER}a,x,a,1,0\n\n{text}").replace('\n', line_end));
        assert_rejected(
            read_invalid("b,x,a,1,NaN"),
            "model.csv, line 4: the `reward` `NaN` is not a finite number",
        );
        assert_rejected(read_invalid("b,x,a,1,\n"), "line 4: the `reward` is missing");
        assert_rejected(read_invalid(",x,a,1,0\n"), "line 4: the `state` is missing");
        assert_rejected(read_invalid("b,x,a,-1,0\n"), "line 4: the probability `-1` is negative");
        assert_rejected(read_invalid("b,x,a,1,2,5\n"), "line 4: the row has 6 cells under 5 headings");
        assert_rejected(read_invalid("b,x,a,1,\"2\nc,x,a,1,0\n"), "never closed");
    }
    assert_rejected(read_rows("a,x,a,1,\"1,234\""), "line 2: cannot tell whether `1,234`");
    assert_rejected(
        read_table([HEADER.as_bytes(), b"caf\xe9,x,a,1,0"].concat()),
        "line 2: the `state` is not UTF-8",
    );
    assert_rejected(read_table(MACHINE.replace("terminal", "termnial")), "did you mean `terminal`?");
    assert_rejected(read_table(MACHINE.replace("terminal", "State")), "two columns for `state`");
    assert_rejected(read_table(MACHINE.replace("next_state", "to")), "the column `next_state` is missing");
    assert_rejected(read_table(HEADER), "no transitions");
    assert_rejected(read_table(""), "no row of known headings");
}

/// Each of the `sources` leads to itself, and the first also to `terminal`, in two rows.
fn read_with_terminal_state(terminal: &str, sources: &[&str]) -> Result<FiniteMdp, ReadError> {
    let loops: String = sources.iter().map(|state| format!("\"{state}\",stay,\"{state}\",1,0\n")).collect();
    read_rows(&(loops + &format!("\"{}\",go,\"{terminal}\",0.5,0\n", sources[0]).repeat(2)))
}

#[test]
fn typos_are_rejected_with_both_names() {
    for (typed, intended) in [
        ("High", "high"),
        ("hihg", "high"),
        ("hgh", "high"),
        ("high.", "high"),
        ("lwo", "low"),
        ("in stock", "in_stock"),
        ("(1, 2)", "(1,2)"),
        ("03", "3"),
        ("s1", "s01"),
        ("ｈｉｇｈ", "high"),
        ("line7_borken_2", "line7_broken_2"),
        ("maintainance", "maintenance"),
    ] {
        let expected = format!(
            "line 4: `next_state` `{typed}` does not occur in column `state`; did you mean `{intended}`?"
        );
        assert_rejected(read_with_terminal_state(typed, &["other", intended]), &expected);
    }
    assert_rejected(read_rows("low,x,lo,1,0"), "`lo` does not occur");
    assert!(
        read_table(MACHINE.replace("scrap,broken", "scrap,borken")).is_ok(),
        "nothing follows a terminal row"
    );
}

#[test]
fn ordinary_terminal_states_are_not_typos() {
    for (terminal, sources) in [
        ("s10", &["s1", "s9"][..]),
        ("100", &["10", "101", "99"]),
        ("-1", &["1"]),
        ("s-1", &["s1"]),
        ("1 11", &["11 1"]),
        ("stateD", &["stateA"]),
        ("room_b", &["room_a"]),
        ("stage_iii", &["stage_i", "stage_ii"]),
        ("sold", &["hold", "old"]),
        ("fail", &["good", "fair"]),
        ("inactive", &["active"]),
        ("delivered", &["delivery"]),
        ("__x", &["x__", "_x_"]),
        ("HHTH", &["H", "HH", "HHT"]),
    ] {
        let mdp = read_with_terminal_state(terminal, sources).unwrap();
        assert!(mdp.legal_actions(mdp.state_names().number(terminal).unwrap()).is_empty());
    }
}

#[test]
fn game_boards_are_not_typos() {
    for blank in ['-', '_', 'b', '.'] {
        let board =
            |number: usize| (0..6).map(|at| ['x', 'o', blank][number / 3_usize.pow(at) % 3]).collect();
        let (won, sources): (Vec<String>, _) =
            (0..729).map(board).partition(|board: &String| board.contains("xxx"));
        let moves =
            sources.iter().zip(won.iter().cycle()).map(|(from, to)| format!("{from},play,{to},1,0\n"));
        assert_eq!(read_rows(&moves.collect::<String>()).unwrap().states(), 729, "{blank}");
    }
}

#[test]
fn a_policy_names_an_offered_action_wherever_there_is_a_choice() {
    let mdp = read_table(MACHINE.replace("broken", "=broken")).unwrap();
    let policy = |text: &str| read_temporary_file("policy.csv", text, |path| model::read_policy(path, &mdp));
    assert_eq!(policy("State;Value;Action\n'=broken;1,5;scrap").unwrap(), [Some(0), Some(2)]);
    assert_rejected(policy("state,action\nworking,run"), "no action is given for state `=broken`");
    assert_rejected(policy("state,action\nworking,scrap"), "line 2: state `working` does not offer");
    assert_rejected(policy("state,action\nwroking,run"), "did you mean `working`?");
    assert_rejected(
        policy("state,action\n=broken,scrap\n=broken,repair"),
        "line 3: state `=broken` is given a second",
    );
}

#[test]
fn a_stray_quotation_mark_does_not_swallow_a_large_file() {
    let long_row = format!("a,{},end,1,0\n", "x".repeat(700_000));
    let two_rows = long_row.clone() + &long_row.replace('x', "y");
    assert_eq!(read_rows(&two_rows).unwrap().legal_actions(0).len(), 2);
    assert_rejected(
        read_rows(&format!("b,go,a,1,0\n\"{two_rows}")),
        "line 3: the row is longer than the limit",
    );
}

#[test]
fn typos_in_state_and_action_are_rejected_with_both_names() {
    let with = |row: &str| read_rows(&format!("fresh,run,worn,1,9\nworn,run,worn,1,2\n{row},worn,1,-5\n"));
    for (typed, intended) in [("Worn", "worn"), ("wron", "worn"), ("worn.", "worn"), ("Fresh", "fresh")] {
        let message = with(&format!("{typed},repair")).unwrap_err().to_string();
        assert!([typed, intended].iter().all(|name| message.contains(&format!("`{name}`"))), "{message}");
    }
    assert_rejected(read_table(MACHINE.replacen("working", "WORKING", 1)), "line 2: no other state leads to");
    assert_rejected(with("spare,Run"), "both action `Run` and action `run`");
    for ordinary in ["spare,repair", "worn2,repair", "Worn,run", "worm,run", "worn,RUN"] {
        assert!(with(ordinary).is_ok(), "{ordinary}");
    }
}

#[test]
fn only_a_terminal_row_may_lack_a_next_state() {
    assert_eq!(read_table(MACHINE.replace("scrap,broken", "scrap,")).unwrap(), read_table(MACHINE).unwrap());
    assert_rejected(
        read_table(MACHINE.replace("repair,working", "repair,")),
        "line 4: the `next_state` is missing",
    );
}

#[test]
fn any_number_of_typos_is_rejected() {
    let states = ["alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "hotel"];
    let table = states.map(|state| format!("{state},x,{}z{},1,0\n", &state[..2], &state[2..])).concat();
    assert_rejected(read_rows(&table), "line 2: `next_state` `alzpha`");
}

#[test]
fn pandas_and_r_tables_are_read() {
    let expected =
        read_table("state,action,next_state,probability,reward,terminal\n0,0,1,1,1,0\n1,0,1,1,2,1").unwrap();
    let quoted_header = r#""state" "action" "next_state" "probability" "reward" "terminal""#;
    let r_table = format!("{quoted_header}\n\"1\" 0 0 1 1 1 FALSE\n\"2\" 1 0 NA 1 2 TRUE\n");
    for table in [
        ",state,action,next_state,probability,reward,terminal\n0,0,0,1.0,1,1,False\n1,1,0,,1,2,True",
        &r_table,
        &r_table.replace(' ', ","),
        &r_table.replace(' ', "\t").replace('"', ""),
        &format!("\"\",{}", r_table.replace(' ', ",")),
    ] {
        assert_eq!(read_table(table).unwrap(), expected, "{table}");
    }
    assert_rejected(read_rows("a,x,NA,1,0"), "line 2: the `next_state` is missing (`NA`)");
    assert_eq!(read_rows("EU,x,NA,1,0\nNA,x,EU,1,0").unwrap().states(), 2);
}

#[test]
fn names_may_begin_with_a_hash() {
    assert_eq!(read_rows("#1,x,#2,1,3\n#2,x,end,1,4").unwrap().rewards(), [3.0, 4.0]);
    assert_eq!(read_rows("a,x,#2,1,3\n#a,y,a,1,5\n#2,x,end,1,4").unwrap().rewards(), [3.0, 4.0]);
}

#[test]
fn ambiguous_amounts_are_rejected() {
    for (delimiter, first, second) in
        [("\t", "1.200 €", "950 €"), (";", "$1,200", "$950"), ("\t", "1.200", "950")]
    {
        let table = format!("{HEADER}a,x,end,1,FIRST\na,y,end,1,{second}").replace(',', delimiter);
        assert_rejected(
            read_table(table.replace("FIRST", first)),
            &format!("line 2: cannot tell whether `{first}`"),
        );
    }
    let with_note = HEADER.replace("reward", "reward,note");
    assert_rejected(read_table(format!("{with_note}a,x,end,1,1,200")), "line 2: cannot tell whether `1,200`");
    assert_rejected(read_rows("0,x,1,1,1,200\n1,x,2,1,1,500"), "6 cells under 5 headings");
    assert_rejected(read_rows("a,x,end,1,$5\na,y,end,1,5 €"), "line 3: the `reward` `5 €` is in €");
    assert_eq!(
        read_table(format!("{HEADER}a,x,end,1,1.125\na,y,end,1,2").replace(',', "\t")).unwrap().rewards(),
        [1.125, 2.0]
    );
}

#[test]
fn a_column_that_may_mark_termination_is_not_ignored() {
    for heading in ["goal", "not_done"] {
        assert_rejected(read_table(MACHINE.replace("terminal", heading)), "head it `terminal`");
    }
}

#[test]
fn numeric_columns_are_named_rewards() {
    let table = "state,action,next_state,probability,Reward,Cost,Fuel (l),owner\na,x,a,0.5,1,2,3,me\na,x,b,0.5,3,4,5,me";
    let ModelFile { mdp, notes, .. } = read_file(table).unwrap();
    for (name, expected) in [("reward", 2.0), ("cost", 3.0), ("Fuel", 4.0)] {
        assert_eq!(*mdp.find_rewards(name).unwrap(), [expected]);
    }
    assert!(
        mdp.check_default_reward().unwrap_err().to_string().contains("`reward`, `cost`, `Fuel`, `steps`")
    );
    assert_eq!(
        notes.iter().map(|note| &note.code).collect::<Vec<_>>(),
        ["ignored_columns", "unused_rewards"]
    );
    assert_eq!(read_table(table.replace("Reward", "time")).unwrap().rewards(), [-3.0]);
}

#[test]
fn an_infinite_penalty_forbids_the_action() {
    assert_eq!(read_rows("a,x,a,1,-inf\na,y,a,1,2").unwrap().legal_actions(0), [1]);
    assert_rejected(read_rows("a,x,a,1,inf"), "line 2: the `reward` is inf");
}

#[test]
fn errors_contain_no_escape_codes() {
    assert!(!read_rows("\x1b[2J,x,a,0.5,0").unwrap_err().to_string().contains('\x1b'));
}

#[test]
fn reading_can_be_cancelled() {
    let options = ReadOptions::default();
    options.cancellation.cancel();
    let result =
        read_temporary_file("model.csv", MACHINE, |path| model::load(path, &Default::default(), &options));
    assert!(result.unwrap_err().is_cancelled());
}
