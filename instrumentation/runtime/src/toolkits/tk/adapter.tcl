# Reads and works Tk's widgets. Only the procedures that mod.rs names are called from outside.
#
# An area is a list of left, top, right and bottom on the screen. A record is a list of a role, flags, a
# depth, an area within the window, the path of the widget to operate, a name, an alias and a text.

namespace eval ::pixelfuzz {
    variable roles {
        Button button TButton button Checkbutton check TCheckbutton check Radiobutton radio TRadiobutton radio
        Menubutton menu TMenubutton menu Entry field TEntry field Text field Spinbox spinner TSpinbox spinner
        TCombobox combo Scale slider TScale slider Scrollbar slider TScrollbar slider Listbox list
        Treeview list Label label TLabel label Message label Canvas canvas
    }
}

# The result of a command, or nothing if it fails, as a getter of another class does.
proc ::pixelfuzz::maybe args {
    if {[catch {{*}$args} result]} return
    return $result
}

proc ::pixelfuzz::areaOf w {
    set x [winfo rootx $w]
    set y [winfo rooty $w]
    list $x $y [expr {$x + [winfo width $w]}] [expr {$y + [winfo height $w]}]
}

# The part of an area that shows through another, if any does.
proc ::pixelfuzz::clipped {area clip} {
    lassign $area a b c d
    lassign $clip left top right bottom
    set area [list [expr {max($a, $left)}] [expr {max($b, $top)}] [expr {min($c, $right)}] [expr {min($d, $bottom)}]]
    lassign $area a b c d
    if {$a < $c && $b < $d} {return $area}
}

proc ::pixelfuzz::report {role flags depth area {path {}} {name {}} {alias {}} {text {}}} {
    variable records
    variable origin
    variable blocked
    if {$area eq ""} return
    lassign $area left top right bottom
    lassign $origin x y
    set area [list [expr {$left - $x}] [expr {$top - $y}] [expr {$right - $left}] [expr {$bottom - $top}]]
    lappend records [list $role [concat $flags $blocked] $depth $area $path $name $alias $text]
}

# Reports a part of a widget, whose left, top, width and height count from the widget's corner.
proc ::pixelfuzz::reportPart {w clip box role flags depth name {path {}}} {
    if {[llength $box] != 4 || [string trim $name] eq ""} return
    lassign $box x y width height
    incr x [winfo rootx $w]
    incr y [winfo rooty $w]
    set area [list $x $y [expr {$x + $width}] [expr {$y + $height}]]
    report $role $flags $depth [clipped $area $clip] $path $name
}

# Every widget of the application, as the paths are nested.
proc ::pixelfuzz::descendants w {
    set all [list $w]
    for {set i 0} {$i < [llength $all]} {incr i} {lappend all {*}[winfo children [lindex $all $i]]}
    return $all
}

proc ::pixelfuzz::isBar w {
    expr {[maybe $w cget -type] eq "menubar"}
}

# An application may give a widget a class of its own, so a menu is known by this option.
proc ::pixelfuzz::isMenu w {
    expr {[maybe $w cget -tearoff] ne ""}
}

# Gives the path of each window that shows, followed by its records.
proc ::pixelfuzz::widgets withRows {
    variable records
    variable origin
    variable blocked
    set answer {}
    set grab [lindex [grab current] 0]
    if {$grab ne "" && ([isMenu $grab] || [winfo class $grab] in {Menubutton TMenubutton ComboboxPopdown})} {
        set grab ""
    }
    foreach top [descendants .] {
        if {![winfo ismapped $top] || [winfo toplevel $top] ne $top || [isBar $top]} continue
        set records {}
        set isFree [expr {$grab in [list "" . $top] || [string first $grab. $top] == 0 || [isMenu $top]}]
        set blocked [expr {$isFree ? "" : "blocked"}]
        set origin [set area [areaOf $top]]
        set bars [lmap w [winfo children $top] {expr {[winfo ismapped $w] && [isBar $w] ? $w : [continue]}}]
        foreach bar $bars {lset origin 1 [expr {min([winfo rooty $bar], [lindex $origin 1])}]}
        set isPopup [wm overrideredirect $top]
        report window {} 0 $area {} [expr {$isPopup ? "" : [wm title $top]}]
        switch [winfo class $top] {
            TkFDialog {report window {} 0 $area {} {} {} [maybe set ::tk::dialog::file::[winfo name $top](type)]}
            TkChooseDir {report window {} 0 $area {} {} {} folder}
        }
        foreach bar $bars {reportMenu $bar}
        if {[isMenu $top]} {reportMenu $top} else {visit $top $area $withRows}
        # A tooltip is a window that no user works.
        if {$isPopup && [lsort -unique [lmap one $records {lindex $one 0}]] eq "label window"} {
            lset records 0 1 disabled
        }
        lappend answer $top $records
    }
    return $answer
}

proc ::pixelfuzz::shownChildren w {
    lmap child [winfo children $w] {
        if {![winfo ismapped $child] || [winfo toplevel $child] eq $child || [isMenu $child]} continue
        set child
    }
}

proc ::pixelfuzz::visit {w clip withRows} {
    variable roles
    set class [winfo class $w]
    # An entry may have a class of the application's own, and still take a password.
    if {![dict exists $roles $class] && [maybe $w cget -validate] ne ""} {set class Entry}
    # Tk's own list of files has an entry for its border.
    set isBorder [expr {$class in {Entry TEntry} && [shownChildren $w] ne ""}]
    if {[dict exists $roles $class] && !$isBorder} {
        reportControl $w [dict get $roles $class] $clip
        if {$withRows && $class eq "Listbox"} {reportLines $w $clip}
        if {$withRows && $class eq "Treeview"} {reportNodes $w $clip}
    } elseif {$class eq "TNotebook"} {
        reportTabs $w $clip
    }
    foreach child [shownChildren $w] {
        set area [clipped [areaOf $child] $clip]
        if {$area ne ""} {visit $child $area $withRows}
    }
}

proc ::pixelfuzz::isDisabled w {
    expr {[maybe $w cget -state] eq "disabled" || [maybe $w instate disabled] == 1}
}

proc ::pixelfuzz::isChecked {variable value} {
    expr {$variable ne "" && [uplevel #0 [list info exists $variable]] && [uplevel #0 [list set $variable]] eq $value}
}

proc ::pixelfuzz::reportControl {w role area} {
    lassign [list {} {} {} $w] flags name text path
    switch $role {
        button - check - radio - menu {set name [maybe $w cget -text]}
        slider {set name [maybe $w cget -label]}
        label {set text [maybe $w cget -text]}
        field - spinner - combo {
            if {[maybe $w cget -show] ne ""} {
                lappend flags masked
            } elseif {[winfo class $w] eq "Text"} {
                set text [string range [maybe $w get 1.0 {1.0 + 4097 chars}] 0 end-1]
                if {[isDisabled $w]} {set role label}
            } else {
                set text [maybe $w get]
            }
        }
    }
    if {$role in {check radio}} {
        set value [maybe $w cget [expr {$role eq "check" ? "-onvalue" : "-value"}]]
        if {[isChecked [maybe $w cget -variable] $value]} {lappend flags checked}
    }
    if {$role eq "menu"} {set path [maybe $w cget -menu]}
    if {$role ne "label" && [isDisabled $w]} {lappend flags disabled}
    if {[focus -displayof $w] eq $w} {lappend flags focused}
    if {[maybe $w cget -default] eq "active"} {lappend flags default}
    # Tkinter makes up the names that begin so.
    set alias [winfo name $w]
    if {[string match !* $alias] || $role eq "label" && $text eq ""} {set alias ""}
    if {$name eq "" && $role ni {label canvas}} {lassign [list $alias ""] name alias}
    report $role $flags 1 $area $path $name $alias $text
}

proc ::pixelfuzz::entryIndices menu {
    set all {}
    set last [$menu index end]
    for {set i 0} {[string is integer -strict $last] && $i <= $last} {incr i} {lappend all $i}
    return $all
}

proc ::pixelfuzz::submenu {menu i} {
    set submenu [maybe $menu entrycget $i -menu]
    if {$submenu ne "" && [winfo exists $submenu]} {return $submenu}
}

proc ::pixelfuzz::reportMenu menu {
    set indices [entryIndices $menu]
    set xs [lmap i $indices {$menu xposition $i}]
    set ys [lmap i $indices {$menu yposition $i}]
    set isBar [isBar $menu]
    foreach i $indices x $xs y $ys {
        set type [$menu type $i]
        if {$type in {separator tearoff}} continue
        set label [$menu entrycget $i -label]
        set right [winfo width $menu]
        set bottom [winfo height $menu]
        if {$isBar} {set right [expr {$x + [font measure [$menu cget -font] $label] + 10}]}
        foreach otherX $xs otherY $ys {
            if {$otherX > $x && !$isBar} {set right [expr {min($right, $otherX)}]}
            if {$otherY > $y && ($isBar || $otherX == $x)} {set bottom [expr {min($bottom, $otherY)}]}
        }
        set role [dict get {cascade menu command item checkbutton check radiobutton radio} $type]
        set flags [expr {[$menu entrycget $i -state] eq "disabled" ? "disabled" : ""}]
        set value [maybe $menu entrycget $i [expr {$role eq "check" ? "-onvalue" : "-value"}]]
        if {[isChecked [maybe $menu entrycget $i -variable] $value]} {lappend flags checked}
        set box [list $x $y [expr {$right - $x}] [expr {$bottom - $y}]]
        reportPart $menu [areaOf $menu] $box $role $flags 1 $label [submenu $menu $i]
    }
}

proc ::pixelfuzz::reportLines {list clip} {
    for {set i [$list nearest 0]} {$i >= 0 && [set box [$list bbox $i]] ne ""} {incr i} {
        set box [list 0 [lindex $box 1] [winfo width $list] [lindex $box 3]]
        set flags [expr {[$list selection includes $i] ? "checked" : ""}]
        reportPart $list $clip $box cell $flags 2 [$list get $i]
    }
}

proc ::pixelfuzz::reportNodes {tree clip} {
    set last {}
    set columns [expr {"tree" in [$tree cget -show] ? {#0} : {}}]
    lappend columns {*}[$tree cget -columns]
    for {set y 0} {$y < [winfo height $tree]} {incr y 6} {
        set node [$tree identify item 4 $y]
        if {$node eq "" || $node eq $last} continue
        set last $node
        set flags [expr {$node in [$tree selection] ? "checked" : ""}]
        foreach column $columns {
            set text [expr {$column eq "#0" ? [$tree item $node -text] : [maybe $tree set $node $column]}]
            reportPart $tree $clip [maybe $tree bbox $node $column] cell $flags 2 $text
        }
    }
}

# A notebook tells only which tab is at a point.
proc ::pixelfuzz::reportTabs {book clip} {
    set spans {}
    for {set x 0} {$x < [winfo width $book]} {incr x 6} {
        set tab [$book identify tab $x 12]
        if {$tab ne ""} {dict lappend spans $tab $x}
    }
    dict for {tab xs} $spans {
        set flags [expr {$tab == [maybe $book index current] ? "checked" : ""}]
        if {[$book tab $tab -state] eq "disabled"} {lappend flags disabled}
        set box [list [lindex $xs 0] 6 [expr {[lindex $xs end] - [lindex $xs 0] + 1}] 12]
        reportPart $book $clip $box tab $flags 1 [$book tab $tab -text]
    }
}

# Gives the label and the key of each entry that shows one.
proc ::pixelfuzz::shortcuts {} {
    set all {}
    foreach w [descendants .] {
        if {![isMenu $w]} continue
        foreach i [entryIndices $w] {
            set key [regsub -all {(\w)-} [maybe $w entrycget $i -accelerator] {\1+}]
            if {$key ne ""} {lappend all [$w entrycget $i -label] $key}
        }
    }
    return $all
}

# Gives the index, the label, whether it is enabled and the submenu of each entry of a menu or a combo box.
proc ::pixelfuzz::entries w {
    if {![isMenu $w]} {
        set i -1
        return [lmap value [$w cget -values] {list [incr i] $value 1 {}}]
    }
    lmap i [entryIndices $w] {
        if {[$w type $i] in {separator tearoff}} continue
        list $i [$w entrycget $i -label] [expr {[$w entrycget $i -state] ne "disabled"}] [submenu $w $i]
    }
}

# Whether only Tk's own bindings would see the pointer on a widget.
proc ::pixelfuzz::isPlain w {
    foreach tag [bindtags $w] {
        if {$tag ne [winfo class $w] && [regexp {Button(Release)?(-1)?>|Enter>|Motion>} [bind $tag]]} {return 0}
    }
    return 1
}

proc ::pixelfuzz::click w {
    if {[isMenu $w] || ![isPlain $w]} {return 0}
    if {[string match T* [winfo class $w]]} {ttk::clickToFocus $w}
    uplevel #0 [list $w invoke]
    return 1
}

proc ::pixelfuzz::expand w {
    if {![isMenu $w]} {focus $w}
    uplevel #0 [$w cget -postcommand]
}

proc ::pixelfuzz::activate {w i} {
    if {[isMenu $w]} {uplevel #0 [list $w invoke $i]} else {ttk::combobox::SelectEntry $w $i}
}
